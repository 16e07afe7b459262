//===- Bufferize.cpp - Tensors to memrefs, results to arguments -----------===//
