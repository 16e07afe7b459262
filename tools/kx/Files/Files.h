//===- Files.h - Arrays in .npy and Matrix Market files ---------*- C++ -*-===//

#ifndef KX_TOOLS_KX_FILES_FILES_H
#define KX_TOOLS_KX_FILES_FILES_H

#include "Array.h"
#include "Input.h"

namespace kx {

/// An array, and the names of its columns if its file has a header.
struct Table {
  Array values;
  std::vector<std::string> names;
};

/// Tells the format by the content, which may be gzipped.
llvm::Expected<Table> readTable(llvm::StringRef path);
llvm::Expected<Array> readArray(llvm::StringRef path);

/// Fails for a path or a shape that writeArrays would refuse.
llvm::Error checkOutput(llvm::StringRef path, llvm::ArrayRef<int64_t> shape);

/// Whether both lead to one file, which need not exist yet.
bool isSameFile(llvm::StringRef first, llvm::StringRef second);

/// Replaces no file until all have been written in full. Each path has passed
/// checkOutput. `names` are of the first array's entries, for a header.
llvm::Error writeArrays(llvm::ArrayRef<std::string> paths,
                        llvm::ArrayRef<Array> arrays,
                        llvm::ArrayRef<std::string> names = {});

inline constexpr llvm::StringLiteral kNpyMagic = "\x93NUMPY";

/// `input` is past the magic. A type that Kx lacks becomes a wider one.
llvm::Expected<Array> parseNpy(Input &input);
/// NumPy has no bf16 and no floats of 8 bits, so those are written as f32.
void printNpy(llvm::raw_ostream &os, const Array &array);

llvm::Expected<Array> parseMatrixMarket(Input &input);
/// A vector is written as a column. There is at most one matrix.
void printMatrixMarket(llvm::raw_ostream &os, const Array &array);

/// Cells are parted by tabs, semicolons, commas or spaces.
llvm::Expected<Table> parseTable(Input &input);
/// A vector is written as a column, or with `names` as a row under them.
void printCsv(llvm::raw_ostream &os, const Array &array,
              llvm::ArrayRef<std::string> names);

} // namespace kx

#endif // KX_TOOLS_KX_FILES_FILES_H
