# kx_has_sanitizers(<variable> <list>)
# Whether a program links with -fsanitize=<list>, which needs a runtime library.

include(CheckCXXSourceCompiles)

function(kx_has_sanitizers variable list)
  set(CMAKE_REQUIRED_FLAGS -fsanitize=${list})
  set(CMAKE_REQUIRED_LINK_OPTIONS -fsanitize=${list})
  set(CMAKE_REQUIRED_QUIET ON)
  check_cxx_source_compiles("int main() {}" ${variable})
  if(NOT ${variable})
    unset(${variable} CACHE)
  endif()
endfunction()

# kx_sanitize(<target> <list>)
# The linter reads a source once, as its plain target compiles it.
function(kx_sanitize target list)
  target_compile_options(${target} PRIVATE
    -O1 -g1 -fsanitize=${list} -fno-sanitize-recover=all)
  target_link_options(${target} PRIVATE -fsanitize=${list})
  set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
endfunction()
