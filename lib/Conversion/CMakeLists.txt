add_subdirectory(KxToNVVM)
