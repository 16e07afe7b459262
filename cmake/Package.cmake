# Installs the headers, the notices, and what find_package(Kx) reads.

include(CMakePackageConfigHelpers)

# The driver's interface is internal.
install(DIRECTORY ${PROJECT_SOURCE_DIR}/include/ ${PROJECT_BINARY_DIR}/include/
  TYPE INCLUDE
  FILES_MATCHING PATTERN *.h PATTERN *.def PATTERN *.td PATTERN *.h.inc
  PATTERN CMakeFiles EXCLUDE PATTERN Driver EXCLUDE)

set(docs /usr/share/doc)
kx_add_notice(llvm "LLVM and MLIR" ${docs}/llvm-${LLVM_VERSION_MAJOR}-dev/copyright
  /usr/share/licenses/llvm/LICENSE /usr/share/licenses/llvm/LICENSE.TXT)
kx_add_notice(zstd "Zstandard" ${docs}/libzstd-dev/copyright
  /usr/share/licenses/zstd/LICENSE /usr/share/licenses/libzstd/LICENSE)
kx_add_notice(libcsv "libcsv, as a shared library that may be replaced"
  ${docs}/libcsv-dev/copyright /usr/share/licenses/libcsv/COPYING.LESSER)
file(GLOB boost ${docs}/libboost-context?*-dev/copyright /usr/share/licenses/boost*/LICENSE*)
kx_add_notice(boost "the stack switch of Boost.Context" ${boost})
install(DIRECTORY ${KX_NOTICES} DESTINATION ${CMAKE_INSTALL_DATAROOTDIR}/licenses)

set(destination ${CMAKE_INSTALL_LIBDIR}/cmake/Kx)
install(EXPORT KxTargets NAMESPACE Kx:: DESTINATION ${destination})
configure_package_config_file(cmake/KxConfig.cmake.in KxConfig.cmake
  INSTALL_DESTINATION ${destination})
# A program that works with one release works with every later one.
write_basic_package_version_file(KxConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/KxConfig.cmake
  ${PROJECT_BINARY_DIR}/KxConfigVersion.cmake DESTINATION ${destination})
