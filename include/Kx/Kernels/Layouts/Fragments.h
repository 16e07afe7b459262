//===- Fragments.h - A warp's operands and sums for mma ---------*- C++ -*-===//
//
// An operand has a depth (k) and an outer dimension (m for A, n for B). Which
// register of an instruction holds which element is listed in Hardware/Mma.h.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_LAYOUTS_FRAGMENTS_H
#define KX_KERNELS_LAYOUTS_FRAGMENTS_H

#include "Kx/Kernels/Hardware/Mma.h"
#include "Kx/Kernels/Layouts/SharedTile.h"

namespace mlir::kx {

/// The instruction for one element type. It has 8 columns.
struct MmaShape {
  MmaType type;
  int rows, depth;
  int lhsRegisters, rhsRegisters;

  static MmaShape of(Type element, bool hasWideF64);
};

/// How a tile of A or B lies in shared memory, as it does in global memory.
struct OperandLayout {
  MmaShape shape;
  bool isLhs;
  /// Whether rows run along the outer dimension, one for each k.
  bool hasDepthAsRows;
  bool conjugates = false;

  /// A tile that `loadFragments` reads without bank conflicts.
  SharedTile makeTile(Ptr data, int outer, int depth) const;

  /// The registers of one instruction after another, for the `extent` outer
  /// indices from `origin` and one instruction's depth from `depth`. `extent`
  /// is a power of two from 16, and divides `origin`. Complex elements give two
  /// registers for each: the real part, and then the imaginary one.
  Ints loadFragments(const SharedTile &tile, Int origin, int extent,
                     int depth) const;

private:
  bool usesLoadMatrices(int elementBytes) const;
};

/// Where a lane's sums lie in a warp's matrix. The lane has two neighbours in
/// every 8 columns, of every eighth row. Its element (i, j) is `getDown(i)` and
/// `getRight(j)` from its first, which is at (row, column).
struct SumLayout {
  /// For a matrix that starts at this place, or else at the origin.
  SumLayout(Int top, Int left);
  explicit SumLayout(Builder &b) : SumLayout(b.i32(0), b.i32(0)) {}

  static int countRows(int rows) { return rows / 8; }
  static int countColumns(int columns) { return columns / 4; }
  template <typename T>
  static T getDown(T i) {
    return i * 8;
  }
  template <typename T>
  static T getRight(T j) {
    return j / 2 * 8 + j % 2;
  }
  Int getRow(int i) const { return row + getDown(i); }
  Int getColumn(int j) const { return column + getRight(j); }

  /// A tile whose pairs of sums a warp accesses without bank conflicts.
  static SharedTile makeTile(Ptr data, int rows, int columns) {
    return {data, rows, columns, /*unit=*/8};
  }

  Int row, column;
};

/// Some rows and columns of a warp's matrix, all multiples of 8.
struct Window {
  int row, column, rows, columns;
};

/// A warp's matrix in `SumLayout`, as one lane holds it. `T` is `Number`, or
/// `Var<Number>` where control flow assigns it.
template <typename T>
class BasicFragment {
public:
  /// The sizes are those of the warp's matrix.
  BasicFragment(int rows, int columns, Number initial)
      : rows(SumLayout::countRows(rows)),
        columns(SumLayout::countColumns(columns)),
        values(static_cast<size_t>(this->rows) * this->columns, T(initial)) {}
  /// From `registers` as `read` gives them.
  BasicFragment(int rows, ArrayRef<Number> registers)
      : rows(SumLayout::countRows(rows)),
        columns(static_cast<int>(registers.size()) / this->rows),
        values(registers.begin(), registers.end()) {}

  /// Of the warp's matrix.
  int getHeight() const { return SumLayout::getDown(rows); }
  int getWidth() const { return SumLayout::getRight(columns); }
  /// Of the lane's part.
  int getRows() const { return rows; }
  int getColumns() const { return columns; }
  T &operator()(int i, int j) { return values[getIndex(i, j)]; }
  const T &operator()(int i, int j) const { return values[getIndex(i, j)]; }

  /// The registers in the order of the tensor cores' instructions: 16 rows at a
  /// time, and of those 8 columns at a time.
  Numbers read() const { return {values.begin(), values.end()}; }
  void assign(ArrayRef<Number> registers) {
    llvm::copy(registers, values.begin());
  }

  void forEach(function_ref<void(int i, int j, T &)> visit) {
    for (int i = 0; i < rows; ++i)
      for (int j = 0; j < columns; ++j)
        visit(i, j, (*this)(i, j));
  }
  Numbers getRow(int i) const {
    return llvm::map_to_vector(llvm::seq(columns),
                               [&](int j) -> Number { return (*this)(i, j); });
  }
  void setRow(int i, ArrayRef<Number> row) {
    for (int j = 0; j < columns; ++j)
      (*this)(i, j) = row[j];
  }

  BasicFragment<Number> get(Window window) const {
    BasicFragment<Number> part(window.rows, window.columns, values.front());
    part.forEach([&](int i, int j, Number &entry) {
      entry = (*this)(i + SumLayout::countRows(window.row),
                      j + SumLayout::countColumns(window.column));
    });
    return part;
  }
  BasicFragment<Number> get() const { return {getHeight(), read()}; }
  /// Sets each element of the window at (row, column) to `how` of its own value
  /// and that of `part`.
  void update(int row, int column, BasicFragment<Number> part,
              function_ref<Number(Number own, Number given)> how) {
    part.forEach([&](int i, int j, Number &given) {
      T &own = (*this)(i + SumLayout::countRows(row),
                       j + SumLayout::countColumns(column));
      own = how(own, given);
    });
  }
  /// Passes the registers of `window` through `instruction`.
  void accumulate(Window window,
                  function_ref<Numbers(ArrayRef<Number>)> instruction) {
    update(window.row, window.column,
           {window.rows, instruction(get(window).read())},
           [](Number, Number sum) { return sum; });
  }

  /// The 16 x 8 window at (row, column) as the left operand of an m16n8k8. The
  /// order of its terms is free, so the lane's two neighbours stand for those
  /// that the instruction has four apart.
  Numbers getAsLeft(int row, int column) const {
    BasicFragment<Number> tile = get({row, column, 16, 8});
    return {tile(0, 0), tile(1, 0), tile(0, 1), tile(1, 1)};
  }

private:
  int getIndex(int i, int j) const {
    int band = std::min(rows, 2);
    return (i / band * columns + j / 2 * 2) * band + i % band * 2 + j % 2;
  }

  int rows, columns;
  std::vector<T> values;
};

using Fragment = BasicFragment<Number>;
using FragmentVar = BasicFragment<Var<Number>>;

} // namespace mlir::kx

#endif // KX_KERNELS_LAYOUTS_FRAGMENTS_H
