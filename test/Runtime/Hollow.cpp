//===- Hollow.cpp - A library with CUDA's name and none of its functions --===//
