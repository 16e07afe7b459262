add_subdirectory(KxToLoops)
add_subdirectory(KxToNVVM)
