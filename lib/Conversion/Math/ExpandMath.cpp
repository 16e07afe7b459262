//===- ExpandMath.cpp - Math ops in terms of C's functions ----------------===//
//
// Upstream's expansions are textbook identities, such as exp(x) - 1 for expm1,
// that lose all digits somewhere in the domain. These hold everywhere.
//
//===----------------------------------------------------------------------===//

#include "ExpandMath.h"

#include "mlir/Conversion/ComplexToStandard/ComplexToStandard.h"
#include "mlir/Dialect/Arith/IR/Arith.h"
#include "mlir/Dialect/Complex/IR/Complex.h"
#include "mlir/Dialect/Math/IR/Math.h"
#include "mlir/Dialect/SCF/IR/SCF.h"
#include "mlir/IR/Matchers.h"
#include "mlir/Transforms/DialectConversion.h"
#include "llvm/ADT/TypeSwitch.h"

#include <limits>

namespace mlir::kx {

Value createFloat(ImplicitLocOpBuilder &b, Type type, double number) {
  return arith::ConstantOp::create(b, b.getFloatAttr(type, number));
}

Value convertFloat(ImplicitLocOpBuilder &b, Value x, Type type) {
  if (x.getType() == type)
    return x;
  if (x.getType().getIntOrFloatBitWidth() < type.getIntOrFloatBitWidth())
    return arith::ExtFOp::create(b, type, x);
  return arith::TruncFOp::create(b, type, x);
}

/// Libraries have nothing narrower than f32.
static Value widen(ImplicitLocOpBuilder &b, Value x) {
  return x.getType().isF64() ? x : convertFloat(b, x, b.getF32Type());
}

static Value raiseToConstant(ImplicitLocOpBuilder &b, Value x, double exponent,
                             MathCallFn call) {
  if (exponent != 2 && exponent != 3 && exponent != 4)
    return call(b, "pow", {x, createFloat(b, x.getType(), exponent)});
  // So few products are accurate enough, and far quicker.
  Value square = arith::MulFOp::create(b, x, x);
  if (exponent == 2)
    return square;
  return arith::MulFOp::create(b, square, exponent == 3 ? x : square);
}

static Value expand(ImplicitLocOpBuilder &b, math::PowFOp op, MathCallFn call) {
  Value x = widen(b, op.getLhs());
  FloatAttr known;
  if (matchPattern(op.getRhs(), m_Constant(&known)))
    return raiseToConstant(b, x, known.getValueAsDouble(), call);
  return call(b, "pow", {x, widen(b, op.getRhs())});
}

/// Repeated squaring would be off by as many ulps as the exponent is large.
static Value expand(ImplicitLocOpBuilder &b, math::FPowIOp op,
                    MathCallFn call) {
  Value n = op.getRhs();
  APInt known;
  if (matchPattern(n, m_ConstantInt(&known)) &&
      known.isSignedIntN(APFloat::semanticsPrecision(APFloat::IEEEsingle())))
    return raiseToConstant(b, widen(b, op.getLhs()),
                           known.signedRoundToDouble(), call);

  Type f64 = b.getF64Type();
  Value x = convertFloat(b, op.getLhs(), f64);
  auto raiseTo = [&](Value exponent) {
    return call(b, "pow", {x, arith::SIToFPOp::create(b, f64, exponent)});
  };
  if (n.getType().getIntOrFloatBitWidth() <=
      APFloat::semanticsPrecision(APFloat::IEEEdouble()))
    return raiseTo(n);
  // An i64 is the sum of two numbers, of its own sign, that f64 holds exactly.
  Value low = arith::RemSIOp::create(
      b, n, arith::ConstantIntOp::create(b, n.getType(), 1 << 11));
  Value most = raiseTo(arith::SubIOp::create(b, n, low));
  return arith::MulFOp::create(b, most, raiseTo(low));
}

/// A negative power is truncated toward zero, so only 1 and -1 have one that is
/// not 0.
static Value expand(ImplicitLocOpBuilder &b, math::IPowIOp op, MathCallFn) {
  using enum arith::CmpIPredicate;
  Value x = op.getLhs(), n = op.getRhs();
  Type type = op.getType();
  Value zero = arith::ConstantOp::create(b, b.getZeroAttr(type));
  Value one = arith::ConstantOp::create(b, b.getOneAttr(type));

  // The loop carries the product, x^(2^i), and the bits of n from i up.
  auto hasBitsLeft = [&](OpBuilder &, Location, ValueRange state) {
    scf::ConditionOp::create(b, arith::CmpIOp::create(b, ne, state[2], zero),
                             state);
  };
  auto takeBit = [&](OpBuilder &, Location, ValueRange state) {
    Value bit = arith::AndIOp::create(b, state[2], one);
    Value factor = arith::SelectOp::create(
        b, arith::CmpIOp::create(b, ne, bit, zero), state[1], one);
    scf::YieldOp::create(b, {arith::MulIOp::create(b, state[0], factor),
                             arith::MulIOp::create(b, state[1], state[1]),
                             arith::ShRUIOp::create(b, state[2], one)});
  };
  auto loop = scf::WhileOp::create(b, TypeRange{type, type, type},
                                   ValueRange{one, x, n}, hasBitsLeft, takeBit);

  Value isUnit = arith::CmpIOp::create(b, eq, math::AbsIOp::create(b, x), one);
  Value isWhole =
      arith::OrIOp::create(b, isUnit, arith::CmpIOp::create(b, sge, n, zero));
  return arith::SelectOp::create(b, isWhole, loop.getResult(0), zero);
}

static Value expand(ImplicitLocOpBuilder &b, math::ClampFOp op, MathCallFn) {
  return arith::MaximumFOp::create(
      b, arith::MinimumFOp::create(b, op.getValue(), op.getMax()), op.getMin());
}

static Value expand(ImplicitLocOpBuilder &b, math::RsqrtOp op, MathCallFn) {
  Value root = math::SqrtOp::create(b, widen(b, op.getOperand()));
  return arith::DivFOp::create(b, createFloat(b, root.getType(), 1), root);
}

static Value expand(ImplicitLocOpBuilder &b, math::IsInfOp op, MathCallFn) {
  Value size = math::AbsFOp::create(b, widen(b, op.getOperand()));
  return arith::CmpFOp::create(
      b, arith::CmpFPredicate::OEQ, size,
      createFloat(b, size.getType(), std::numeric_limits<double>::infinity()));
}

static Value expand(ImplicitLocOpBuilder &b, math::IsNormalOp op, MathCallFn) {
  const llvm::fltSemantics &format =
      cast<FloatType>(op.getOperand().getType()).getFloatSemantics();
  Value size = math::AbsFOp::create(b, widen(b, op.getOperand()));
  auto is = [&](arith::CmpFPredicate predicate, const APFloat &bound) -> Value {
    return arith::CmpFOp::create(
        b, predicate, size,
        createFloat(b, size.getType(), bound.convertToDouble()));
  };
  Value isLarge =
      is(arith::CmpFPredicate::OGE, APFloat::getSmallestNormalized(format));
  return arith::AndIOp::create(
      b, isLarge, is(arith::CmpFPredicate::OLE, APFloat::getLargest(format)));
}

/// The op's results, perhaps in a wider type. None if it stays.
static SmallVector<Value, 2> expandAny(ImplicitLocOpBuilder &b, Operation *op,
                                       MathCallFn call) {
  using Results = SmallVector<Value, 2>;
  auto apply = [&](StringRef name) {
    return call(b, name, llvm::map_to_vector(op->getOperands(), [&](Value x) {
                  return widen(b, x);
                }));
  };
  using namespace math;
  return TypeSwitch<Operation *, Results>(op)
      .Case<AcosOp, AcoshOp, AsinOp, AsinhOp, Atan2Op, AtanOp, AtanhOp, CbrtOp,
            CosOp, CoshOp, ErfOp, ErfcOp, Exp2Op, ExpM1Op, ExpOp, Log10Op,
            Log1pOp, Log2Op, LogOp, SinOp, SinhOp, TanOp, TanhOp>(
          [&](Operation *) {
            return Results{apply(op->getName().stripDialect())};
          })
      .Case([&](arith::RemFOp) { return Results{apply("fmod")}; })
      .Case([&](SincosOp) { return Results{apply("sin"), apply("cos")}; })
      .Case<ClampFOp, FPowIOp, IPowIOp, IsInfOp, IsNormalOp, PowFOp, RsqrtOp>(
          [&](auto known) { return Results{expand(b, known, call)}; })
      .Default([](Operation *) { return Results(); });
}

/// Leaves only the ops that make complex numbers and take them apart. What
/// upstream cannot expand is refused when it is lowered.
static void expandComplex(Operation *root) {
  SmallVector<Operation *> ops;
  root->walk([&](Operation *op) {
    if (isa_and_present<complex::ComplexDialect>(op->getDialect()) &&
        !isa<complex::ConstantOp, complex::CreateOp, complex::ImOp,
             complex::ReOp>(op))
      ops.push_back(op);
  });
  if (ops.empty())
    return;
  ConversionTarget target(*root->getContext());
  target.addLegalDialect<arith::ArithDialect, math::MathDialect>();
  target.addLegalOp<complex::CreateOp, complex::ImOp, complex::ReOp>();
  RewritePatternSet patterns(root->getContext());
  populateComplexToStandardConversionPatterns(patterns);
  (void)applyPartialConversion(ops, target, std::move(patterns));
}

void expandMath(Operation *root, MathCallFn call) {
  expandComplex(root);
  auto isScalar = [](Type type) {
    return type.isIndex() ||
           (type.isIntOrFloat() && type.getIntOrFloatBitWidth() <= 64);
  };
  root->walk([&](Operation *op) {
    if ((!isa_and_present<math::MathDialect>(op->getDialect()) &&
         !isa<arith::RemFOp>(op)) ||
        !llvm::all_of(op->getOperandTypes(), isScalar))
      return;
    ImplicitLocOpBuilder b(op->getLoc(), op);
    SmallVector<Value, 2> values = expandAny(b, op, call);
    if (values.empty())
      return;
    for (auto [result, value] : llvm::zip_equal(op->getResults(), values))
      result.replaceAllUsesWith(convertFloat(b, value, result.getType()));
    op->erase();
  });
}

} // namespace mlir::kx
