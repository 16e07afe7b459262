add_subdirectory(Conversion)
add_subdirectory(Dialect)
add_subdirectory(Emulator)
add_subdirectory(Transforms)
