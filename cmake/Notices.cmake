# The licences of the libraries that the wheel and the bundle hold. They are read
# from the packages that this build uses.

set(KX_NOTICES ${CMAKE_BINARY_DIR}/share/licenses/Kx)

# kx_add_notice(<name> <what> <file>...)
# Writes <name>.txt from the first file that exists, or from the one that the
# variable KX_<NAME>_LICENSE names. Of a header, it takes the first comment.
function(kx_add_notice name what)
  string(TOUPPER KX_${name}_LICENSE variable)
  foreach(file ${${variable}} ${ARGN})
    if(NOT EXISTS ${file})
      continue()
    endif()
    file(READ ${file} license)
    if(file MATCHES "\\.h$")
      string(FIND "${license}" "*/" end)
      string(SUBSTRING "${license}" 0 ${end} license)
    endif()
    # Such files only point to the text of these licences.
    foreach(common Apache-2.0 LGPL-2.1)
      string(REGEX MATCH "^[A-Za-z]+" family ${common})
      if(license MATCHES ${family} AND EXISTS /usr/share/common-licenses/${common})
        file(READ /usr/share/common-licenses/${common} text)
        string(APPEND license "\n${text}")
      endif()
    endforeach()
    file(CONFIGURE OUTPUT ${KX_NOTICES}/${name}.txt @ONLY CONTENT
      "Kx holds ${what}, under this licence.\n\n@license@")
    return()
  endforeach()

  # Only what is handed on needs the notice, so other builds go on without.
  add_custom_target(KxNotice-${name}
    COMMAND ${CMAKE_COMMAND} -E echo "Set ${variable} to the licence of ${what}"
    COMMAND ${CMAKE_COMMAND} -E false VERBATIM)
  add_dependencies(KxNotices KxNotice-${name})
endfunction()

# It fails if a licence has not been found.
add_custom_target(KxNotices)
