# Most of a small file's time goes to its headers, in the compiler as in
# clang-tidy. So the sources of a folder are read as one, and the names that are
# local to them must differ.
option(KX_JOIN_SOURCES "Compile the sources of a folder as one file" ON)

# kx_join_sources(<target>...)
function(kx_join_sources)
  foreach(target ${ARGN})
    set_target_properties(${target} PROPERTIES
      UNITY_BUILD ${KX_JOIN_SOURCES} UNITY_BUILD_MODE GROUP
      UNITY_BUILD_CODE_BEFORE_INCLUDE "// NOLINTNEXTLINE")
    get_target_property(sources ${target} SOURCES)
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    foreach(source ${sources})
      cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE folder)
      cmake_path(GET folder PARENT_PATH folder)
      cmake_path(GET folder FILENAME name)
      set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${name})
    endforeach()
  endforeach()
endfunction()
