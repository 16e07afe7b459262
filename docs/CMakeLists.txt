list(GET MLIR_INCLUDE_DIRS 0 mlir_include_dir)
set(variables
  -DTBLGEN=$<TARGET_FILE:mlir-tblgen>
  -DMLIR_INCLUDE_DIR=${mlir_include_dir}
  -DSOURCE_DIR=${PROJECT_SOURCE_DIR})
set(script ${PROJECT_SOURCE_DIR}/cmake/ReferenceDocs.cmake)

add_custom_target(kx-docs
  COMMAND ${CMAKE_COMMAND} ${variables} -P ${script}
  COMMENT "Refreshing docs/reference"
  VERBATIM)
if(KX_BUILD_TESTS)
  add_test(NAME reference-docs
    COMMAND ${CMAKE_COMMAND} ${variables} -DCHECK=ON -P ${script})
endif()
