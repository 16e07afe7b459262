//===- RaiseJax.cpp - JAX's factorizations and solves as Kx's ops ---------===//

#include "Factorizations.h"
#include "Hlo/Hlo.h"
#include "Kx/Transforms/Passes.h"

#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Func/IR/FuncOps.h"
#include "mlir/Dialect/Linalg/IR/Linalg.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/Dialect/Tensor/IR/Tensor.h"
#include "llvm/ADT/StringSwitch.h"

namespace mlir::kx {

#define GEN_PASS_DEF_KXRAISEJAXPASS
#include "Kx/Transforms/Passes.h.inc"

/// LAPACK's name for what `op` does, whichever platform JAX lowered it for.
static StringRef getRoutine(Operation *op) {
  StringRef name = hlo::getName(op);
  if (name == "Qr")
    return "geqrf";
  if (name == "ProductOfElementaryHouseholderReflectors")
    return "orgqr";
  if (name == "triangular_solve")
    return "trsm";
  bool isLibrary = llvm::any_of(
      std::array{"cusolver_", "lapack_s", "lapack_d", "lapack_c", "lapack_z"},
      [&](StringRef prefix) { return name.consume_front(prefix); });
  if (!isLibrary || !name.consume_back("_ffi"))
    return "";
  return llvm::StringSwitch<StringRef>(name)
      .Case("ungqr", "orgqr")
      .Case("unmqr", "ormqr")
      .Case("heevd", "syevd")
      .Case("gesdd", "gesvd")
      .Case("gesvdp", "gesvdj")
      .Default(name);
}

/// A setting of a custom call, or of an op of its own. A flag is 0 or 1, and a
/// letter its code.
static std::optional<int64_t> getSetting(Operation *op, StringRef name) {
  Attribute value = hlo::getAttribute(op, name);
  for (StringRef holder : {"mhlo.backend_config", "backend_config"})
    if (auto settings =
            dyn_cast_if_present<DictionaryAttr>(hlo::getAttribute(op, holder)))
      value = settings.get(name);
  auto number = dyn_cast_if_present<IntegerAttr>(value);
  return number ? std::optional(number.getValue().getLimitedValue(UINT8_MAX))
                : std::nullopt;
}

static std::optional<TrsmFlags> getTrsmFlags(Operation *op) {
  auto getAll = [&](ArrayRef<StringRef> names) {
    SmallVector<int64_t> values;
    for (StringRef name : names)
      if (std::optional<int64_t> value = getSetting(op, name))
        values.push_back(*value);
    return values;
  };
  if (auto letters = getAll({"uplo", "side", "trans_x", "diag"});
      letters.size() == 4)
    return TrsmFlags{letters[0] == 'L', letters[1] == 'R', letters[2] != 'N',
                     letters[3] == 'U', letters[2] == 'C'};
  std::string transposition = hlo::getText(op, "transpose_a");
  auto flags = getAll({"lower", "left_side", "unit_diagonal"});
  if (flags.size() != 3 || transposition.empty())
    return std::nullopt;
  return TrsmFlags{flags[0] != 0, flags[1] == 0,
                   !StringRef(transposition).contains("NO_TRANSPOSE"),
                   flags[2] != 0, StringRef(transposition).contains("ADJOINT")};
}

/// Whether the call's results have these numbers of dimensions beyond the
/// batch of `a`, where -1 stands for any.
static bool hasResults(Operation *op, Value a, ArrayRef<int> ranks) {
  return op->getNumResults() == ranks.size() &&
         llvm::all_of(llvm::zip(op->getResults(), ranks), [&](auto pair) {
           auto [result, rank] = pair;
           return rank < 0 ||
                  hlo::getRank(result) == hlo::getRank(a) - 2 + rank;
         });
}

/// The same as `hlo::replace`, but a null value stands for a result that the
/// call only uses as room. Leaves the call if such a one is used, or if a value
/// does not fit.
static void replaceUsed(ImplicitLocOpBuilder &b, Operation *op,
                        MutableArrayRef<Value> values) {
  for (auto [result, value] : llvm::zip_equal(op->getResults(), values)) {
    if (result.use_empty())
      value = result;
    if (!value ||
        !tensor::CastOp::areCastCompatible(value.getType(), result.getType()))
      return;
  }
  hlo::replace(b, op, values);
}

/// The results are V, W and info.
static void raiseEigh(ImplicitLocOpBuilder &b, Operation *op, Value a) {
  std::optional<int64_t> lower = getSetting(op, "lower");
  if (std::optional<int64_t> letter = getSetting(op, "uplo"))
    lower = *letter == 'L';
  if (!lower || !hasResults(op, a, {2, 1, 0}))
    return;
  auto [w, v] = createEigh(b, a, *lower == 0, !op->getResult(0).use_empty());
  Value values[] = {v, w, createSuccess(b, a)};
  replaceUsed(b, op, values);
}

/// The results are a spoilt A, S, U, VH and info. Jacobi's routine gives V for
/// VH, and with `transposed` U and VH change places.
static void raiseSvd(ImplicitLocOpBuilder &b, Operation *op, Value a,
                     bool givesV) {
  std::optional<int64_t> complete = getSetting(op, "full_matrices");
  if (std::optional<int64_t> letter = getSetting(op, "mode"))
    complete = *letter == 'A';
  if (!complete || !hasResults(op, a, {2, 1, -1, -1, 0}))
    return;
  bool isWanted =
      !op->getResult(2).use_empty() || !op->getResult(3).use_empty();
  auto [u, s, vh] = createSvd(b, a, *complete != 0, isWanted);
  if (givesV && isWanted)
    vh = createAdjoint(b, vh);
  if (getSetting(op, "transposed").value_or(0) != 0)
    std::swap(u, vh);
  Value values[] = {Value(), s, u, vh, createSuccess(b, a)};
  replaceUsed(b, op, values);
}

static void raiseRoutine(Operation *op, StringRef routine) {
  // A call on symbolic shapes ends in those of its results.
  OperandRange x = op->getOperands();
  if (auto shapes = dyn_cast_if_present<ElementsAttr>(
          hlo::getAttribute(op, "indices_of_shape_operands")))
    x = x.drop_back(std::min<size_t>(shapes.size(), x.size()));
  SmallVector<Value> all(x);
  llvm::append_range(all, op->getResults());
  auto is = [&](StringRef name, size_t inputs, ArrayRef<int> ranks) {
    return routine == name && x.size() == inputs && areOperands(all, ranks);
  };

  ImplicitLocOpBuilder b(op->getLoc(), op);
  if (is("geqrf", 1, {2, 2, 1})) {
    hlo::replace(b, op, createGeqrf(b, x[0]).getResults());
  } else if (is("orgqr", 2, {2, 1, 2})) {
    hlo::replace(b, op, createOrgqr(b, x[0], x[1]));
  } else if (is("ormqr", 3, {2, 1, 2, 2})) {
    std::optional<int64_t> left = getSetting(op, "left"),
                           transpose = getSetting(op, "transpose");
    if (left && transpose)
      hlo::replace(
          b, op, createOrmqr(b, x[0], x[1], x[2], *left == 0, *transpose != 0));
  } else if (is("trsm", 2, {2, 2, 2})) {
    if (std::optional<TrsmFlags> flags = getTrsmFlags(op))
      hlo::replace(b, op, createTrsm(b, x[0], x[1], *flags));
  } else if (areOperands(x, {2})) {
    if (routine == "syevd")
      raiseEigh(b, op, x[0]);
    else if (routine == "gesvd" || routine == "gesvdj")
      raiseSvd(b, op, x[0], /*givesV=*/routine == "gesvdj");
  }
}

namespace {
struct KxRaiseJax : impl::KxRaiseJaxPassBase<KxRaiseJax> {
  void runOnOperation() override {
    getOperation().walk([](Operation *op) {
      if (StringRef routine = getRoutine(op); !routine.empty())
        raiseRoutine(op, routine);
      else
        hlo::convertToUpstream(op);
    });
  }
};
} // namespace

} // namespace mlir::kx
