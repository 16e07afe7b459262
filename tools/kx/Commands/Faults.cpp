//===- Faults.cpp - The matrices of a batch that have no sound result -----===//

#include "Faults.h"
#include "Checks/Check.h"
#include "Checks/Matrix.h"
#include "Errors.h"

#include "llvm/ADT/Sequence.h"

#include <cfloat>

using namespace llvm;

namespace kx {

static constexpr size_t kMaxLines = 10;

Error Faults::toError() const {
  Error all = Error::success();
  for (const std::string &message : ArrayRef(messages).take_front(kMaxLines))
    all = joinErrors(std::move(all), failure("{0}", message));
  if (messages.size() > kMaxLines)
    all = joinErrors(std::move(all),
                     failure("{0} matrices fail in all", messages.size()));
  return all;
}

static std::string describeOverflow(StringRef result, int64_t member,
                                    KxType type) {
  return formatv("the {0} of matrix {1} overflows {2}; {3}", result, member,
                 getTypeName(type),
                 getPartType(type) == KX_F64 ? "scale the input"
                 : type == KX_F16            ? "try --dtype f32"
                 : type == KX_C64            ? "try --dtype c128"
                                             : "try --dtype f64");
}

/// An empty result has no fault, however large its batch is.
static int64_t countMembers(const Array &result) {
  return result.getSize() == 0 ? 0 : product_of(result.getBatchShape());
}

Faults findQrFaults(const Array &a, ArrayRef<Array> factors) {
  Faults faults;
  int64_t count = countMembers(a);
  for (int64_t member : seq(count)) {
    auto isFinite = [&](const Array &array) {
      int64_t size = array.getSize() / count;
      return array.isFinite(member * size, size);
    };
    if (all_of(factors, isFinite) || !isFinite(a))
      faults.usable.push_back(member);
    else
      faults.messages.push_back(
          describeOverflow("factorization", member, factors.front().getType()));
  }
  return faults;
}

Faults findSpectralFaults(const Array &a, const Array &values, StringRef name) {
  Faults faults;
  for (int64_t member : seq(countMembers(a))) {
    if (values.isFinite(member * values.getColumns(), values.getColumns()))
      faults.usable.push_back(member);
    else if (a.hasFiniteMatrix(member))
      faults.messages.push_back(describeOverflow(
          "spectrum", member, kElements[a.getType()].computed));
    else
      faults.messages.push_back(formatv(
          "{0}: matrix {1} has an entry that is not finite", name, member));
  }
  return faults;
}

static bool overflows(const Array &a, const Array &b, const Array &c,
                      int64_t member) {
  if (c.hasFiniteMatrix(member))
    return false;
  SmallVector<int64_t> columns(
      make_filter_range(seq(c.getColumns()), [&](int64_t j) {
        return b.hasFiniteColumn(member, j);
      }));
  return any_of(seq(c.getRows()), [&](int64_t i) {
    return a.isFinite(a.locate(member, i, 0), a.getColumns()) &&
           any_of(columns, [&](int64_t j) {
             return !c.isFinite(c.locate(member, i, j), 1);
           });
  });
}

Faults findMatmulFaults(const Array &a, const Array &b, const Array &c) {
  Faults faults;
  for (int64_t member : seq(countMembers(c))) {
    if (overflows(a, b, c, member))
      faults.messages.push_back(
          describeOverflow("product", member, c.getType()));
    else
      faults.usable.push_back(member);
  }
  return faults;
}

/// Whether R cannot hold the norm of a column of A, or if A is wide of a row.
static bool hasHugeNorm(Matrix<Complex> a, KxType type) {
  std::vector<Wide> sums(std::min(a.rows, a.columns));
  for (int64_t j = 0; j < a.columns; ++j)
    for (auto [i, entry] : enumerate(a.column(j)))
      sums[a.rows < a.columns ? i : j] += square(entry);
  Wide largest = getPartType(type) == KX_F64 ? DBL_MAX : FLT_MAX;
  return any_of(sums, [&](Wide sum) { return sum > square(largest); });
}

Faults findLstsqFaults(const Array &a, const Array &b, const Array &x,
                       const Array &info, ArrayRef<std::string> names) {
  Faults faults;
  for (int64_t member : seq(info.getSize())) {
    int64_t code = info.getInteger(member);
    if (any_of(seq(x.getColumns()),
               [&](int64_t side) { return isSolved(b, x, member, side); }))
      faults.usable.push_back(member);

    auto add = [&](std::string message) {
      faults.messages.push_back(std::move(message));
    };
    if (!a.hasFiniteMatrix(member))
      add(formatv("{0}: matrix {1} has an entry that is not finite", names[0],
                  member));
    else if (code > 0 && !x.hasFiniteMatrix(member) &&
             hasHugeNorm({a, member}, a.getType()))
      add(describeOverflow("factorization", member, a.getType()));
    else if (!b.hasFiniteMatrix(member))
      add(formatv("{0}: a right-hand side of matrix {1} is not finite",
                  names[1], member));
    else if (code < 0 || !x.hasFiniteMatrix(member))
      add(describeOverflow("solution", member, x.getType()));
  }
  return faults;
}

void warnOfRanks(const Array &a, const Array &x, const Array &info,
                 const Array &rank, StringRef name) {
  size_t count = 0;
  for (int64_t member : seq(info.getSize()))
    if (info.getInteger(member) > 0 && x.hasFiniteMatrix(member) &&
        a.hasFiniteMatrix(member) && ++count <= kMaxLines)
      errs() << formatv(
          "kx: warning: {0}: matrix {1} has only the rank {2}: its {3} {4} "
          "(counting from 1) is zero or depends on those before it. X is the "
          "shortest solution; --rcond sets the threshold\n",
          name, member, rank.getInteger(member),
          a.getRows() < a.getColumns() ? "row" : "column",
          info.getInteger(member));
  if (count > kMaxLines)
    errs() << formatv("kx: warning: {0} matrices are rank-deficient in all\n",
                      count);
}

void warnOfAsymmetry(const Array &a, bool upper, StringRef name) {
  for (int64_t member : seq(countMembers(a))) {
    double largest = 0, unread = 0, difference = 0;
    for (int64_t i = 0; i < a.getRows(); ++i)
      for (int64_t j = 0; j <= i; ++j) {
        Complex used = a.get(a.locate(member, upper ? j : i, upper ? i : j));
        Complex other = a.get(a.locate(member, upper ? i : j, upper ? j : i));
        largest = std::fmax(largest, std::abs(used));
        unread = std::fmax(unread, std::abs(i == j ? other.imag() : other));
        difference = std::fmax(difference, std::abs(other - std::conj(used)));
      }
    if (unread > 0 && difference > std::sqrt(getEpsilon(a.getType())) * largest)
      return void(
          errs() << formatv(
              "kx: warning: {0}: matrix {1} is not {2}, and only its {3} "
              "triangle is read\n",
              name, member, isComplex(a.getType()) ? "Hermitian" : "symmetric",
              upper ? "upper" : "lower"));
  }
}

void noteNonFinite(ArrayRef<Array> inputs, ArrayRef<Array> results,
                   ArrayRef<std::string> names) {
  auto isFinite = [](const Array &array) {
    return array.isFinite(0, array.getSize());
  };
  for (auto [name, result] : zip_equal(names, results))
    if (!isFinite(result) && all_of(inputs, isFinite))
      outs() << formatv("{0} is not finite, though the inputs are: it may have "
                        "overflowed {1}\n",
                        name, getTypeName(result.getType()));
}

} // namespace kx
