# The Python package. As part of Kx's build it is importable from python/ in the
# build folder. Alone, with KX_BUILT naming that folder, it takes the libraries
# from there, so each further interpreter costs only the extension.

if(CMAKE_SOURCE_DIR STREQUAL CMAKE_CURRENT_SOURCE_DIR)
  cmake_minimum_required(VERSION 3.22)
  project(KxPython LANGUAGES CXX)
  load_cache(${KX_BUILT} READ_WITH_PREFIX BUILT_ CMAKE_PROJECT_VERSION)
  set(PROJECT_VERSION ${BUILT_CMAKE_PROJECT_VERSION})
  set(command ${KX_BUILT}/bin/kx)
  set(runtime ${KX_BUILT}/lib/libKxRuntime.so)
  set(driver ${KX_BUILT}/lib/static/libKxDriver.so)
  set(libraries ${driver} ${runtime})
  include(../cmake/JoinSources.cmake)
  include(../cmake/Notices.cmake)
  set(licenses ${KX_BUILT}/share/licenses/Kx/ ${KX_NOTICES}/)
else()
  set(command $<TARGET_FILE:kx>)
  set(runtime $<TARGET_FILE:KxRuntime>)
  set(driver $<TARGET_FILE:KxDriverStatic>)
  set(libraries KxDriver KxRuntime)
  set(licenses ${KX_NOTICES}/)
endif()

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module
  OPTIONAL_COMPONENTS Development.SABIModule)

# kx_locate_python_package(<variable> <package>)
function(kx_locate_python_package variable package)
  execute_process(COMMAND ${Python_EXECUTABLE} -c "import importlib.util as u
print(u.find_spec('${package}').submodule_search_locations[0], end='')"
    OUTPUT_VARIABLE folder RESULT_VARIABLE failed ERROR_QUIET)
  if(failed)
    message(FATAL_ERROR "Kx's Python package is built with the headers of "
      "${package}, which ${Python_EXECUTABLE} does not have")
  endif()
  set(${variable} ${folder} PARENT_SCOPE)
endfunction()

kx_locate_python_package(nanobind nanobind)
include(XlaHeaders.cmake)
find_package(nanobind CONFIG REQUIRED PATHS ${nanobind}/cmake NO_DEFAULT_PATH)

file(GLOB license ${nanobind}-*.dist-info/licenses/LICENSE ${nanobind}-*.dist-info/LICENSE)
kx_add_notice(nanobind "nanobind" ${license})
kx_add_notice(robin_map "the hash table that nanobind uses"
  ${nanobind}/ext/robin_map/include/tsl/robin_map.h)
kx_add_notice(xla "the headers of XLA's FFI" ${KX_XLA_INCLUDE_DIR}/xla/ffi/api/c_api.h)

nanobind_add_module(KxPython STABLE_ABI NB_STATIC NOMINSIZE NB_SUPPRESS_WARNINGS
  NB_DOMAIN kx
  native/Call.cpp
  native/DLPack.cpp
  native/Module.cpp
  native/Plan.cpp
  native/Programs.cpp
  native/Session.cpp
  native/Xla.cpp)
kx_join_sources(KxPython)
target_compile_features(KxPython PRIVATE cxx_std_20)
target_compile_definitions(KxPython PRIVATE KX_VERSION="${PROJECT_VERSION}")
target_include_directories(KxPython PRIVATE ../include)
target_include_directories(KxPython SYSTEM PRIVATE ${KX_XLA_INCLUDE_DIR})
target_link_libraries(KxPython PRIVATE ${libraries})
# The libraries are inside the package in a wheel, and beside python/ in a bundle.
set_target_properties(KxPython PROPERTIES
  OUTPUT_NAME _native
  LIBRARY_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/kx
  BUILD_WITH_INSTALL_RPATH ON
  INSTALL_RPATH "$ORIGIN/lib;$ORIGIN/../../lib"
  INSTALL_RPATH_USE_LINK_PATH OFF)

if(SKBUILD)
  add_custom_target(KxWheel DEPENDS KxNotices KxPython ${command} ${driver})
  install(TARGETS KxPython DESTINATION kx COMPONENT wheel)
  install(PROGRAMS ${command} DESTINATION kx/bin COMPONENT wheel)
  install(PROGRAMS ${runtime} ${driver} DESTINATION kx/lib COMPONENT wheel)
  install(DIRECTORY ${licenses} DESTINATION kx/licenses COMPONENT wheel)
else()
  file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/kx)
  file(GLOB sources CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/kx
    kx/*.py kx/*/__init__.py)
  list(TRANSFORM sources REPLACE "/__init__.py$" "")
  foreach(source ${sources})
    file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/kx/${source}
      ${CMAKE_CURRENT_BINARY_DIR}/kx/${source} SYMBOLIC)
  endforeach()
endif()
