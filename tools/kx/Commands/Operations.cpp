//===- Operations.cpp - The commands that write their own program ---------===//

#include "Operations.h"
#include "Checks/Check.h"
#include "Errors.h"
#include "Execute.h"
#include "Faults.h"
#include "Results.h"

#include "Kx/Driver/Driver.h"

#include "llvm/ADT/ScopeExit.h"
#include "llvm/ADT/StringExtras.h"

using namespace llvm;

namespace kx {

static void forEachArray(const std::string &ops, bool outputs,
                         function_ref<void(const KxArraySpec &)> visit) {
  auto select = [&](const KxArraySpec *spec) {
    if (static_cast<bool>(spec->isOutput) == outputs)
      visit(*spec);
  };
  kxProgramDescribe(
      ops.c_str(),
      [](void *user, const KxArraySpec *spec) {
        (*static_cast<decltype(select) *>(user))(spec);
      },
      &select);
}

std::vector<std::string> getArrayNames(const std::string &ops, bool outputs) {
  std::vector<std::string> names;
  forEachArray(ops, outputs,
               [&](const KxArraySpec &spec) { names.emplace_back(spec.name); });
  return names;
}

std::vector<KxArrayType> getInputKinds(const std::string &ops) {
  std::vector<KxArrayType> kinds;
  forEachArray(ops, /*outputs=*/false, [&](const KxArraySpec &spec) {
    kinds.push_back(
        {.type = StringRef(spec.element) == "i32" ? KX_I32 : KX_F64});
  });
  return kinds;
}

/// Writes the program of a recipe, and runs it. The inputs after the command's
/// operands are scalars.
static Expected<std::vector<Array>>
run(const std::string &ops, const std::string &words, ArrayRef<Array> inputs,
    const Options &options, ArrayRef<size_t> unwritten = {}) {
  SmallVector<KxArrayType> types;
  for (const Array &input : inputs) {
    if (input.getRank() > KX_MAX_RANK)
      return failure("{0} has more than {1} dimensions", input.describe(),
                     KX_MAX_RANK);
    types.push_back({.type = input.getType(),
                     .rank = static_cast<int32_t>(input.getRank()),
                     .isScalar = types.size() >= options.operands.size()});
    copy(input.getShape(), types.back().sizes);
  }
  KxRecipe recipe{ops.c_str(), words.c_str(), types.data(),
                  static_cast<int32_t>(types.size())};
  KxProgram *program = nullptr;
  scope_exit destroy([&] { kxProgramDestroy(program); });
  if (kxProgramWrite(&recipe, &program) == KX_SUCCESS)
    return execute(kxProgramSource(program), options.command, inputs, options,
                   unwritten);
  StringRef cause = StringRef(kxProgramDiagnostics(program)).trim();
  cause.consume_front("error: ");
  return failure("{0} cannot take {1}: {2}", options.command,
                 join(map_range(inputs.take_front(options.operands.size()),
                                [](const Array &x) { return x.describe(); }),
                      " and "),
                 cause);
}

Error runOp(MutableArrayRef<Array> inputs, const Options &options) {
  if (options.check)
    return badUsage("--check is not for {0}, whose results it does not know",
                    options.command);
  Expected<std::vector<Array>> results =
      run(options.command, "", inputs, options);
  if (!results)
    return results.takeError();
  std::vector<std::string> names =
      getArrayNames(options.command, /*outputs=*/true);
  noteNonFinite(inputs, *results, names);
  return deliver(*results, names, options);
}

static Error checkSameType(const Array &a, const Array &b,
                           const Options &options) {
  if (a.getType() == b.getType() ||
      getElementBytes(a.getType()) + getElementBytes(b.getType()) == 2)
    return Error::success();
  return failure("{0} cannot take {1} and {2}: their types differ; choose one "
                 "with --dtype",
                 options.command, a.describe(), b.describe());
}

static Error checkFactorable(const Array &a, const Options &options) {
  if (a.getRank() < 2)
    return failure("{0} is {1}, and {2} takes a matrix or a batch of them",
                   options.operands[0], a.describe(), options.command);
  if (getElementBytes(a.getType()) == 1)
    return failure("{0} is {1}, and {2} takes 16 bits or more; convert it with "
                   "--dtype f32",
                   options.operands[0], a.describe(), options.command);
  return Error::success();
}

/// Judges and delivers what is usable, and then fails for the rest. Old outputs
/// stay if nothing is.
static Error conclude(const Faults &faults, const Options &options,
                      function_ref<Error(Members, bool fast)> check,
                      function_ref<Error()> deliverAll) {
  if (faults.usable.empty() && !faults.messages.empty())
    return faults.toError();
  if (options.check)
    if (Error error = check(faults.usable, options.precision == "fast"))
      return joinErrors(faults.toError(), std::move(error));
  if (Error error = deliverAll())
    return joinErrors(faults.toError(), std::move(error));
  if (!faults.messages.empty() && !options.outputs.empty())
    outs() << "wrote " << join(options.outputs, " and ")
           << ", but some results failed\n";
  return faults.toError();
}

/// The last result of a pivoted factorization is P. `check` judges the others.
static Error
factor(const std::string &users, const std::string &words,
       ArrayRef<Array> inputs, const Options &options,
       function_ref<Error(const Array &a, ArrayRef<Array>, Members, bool fast)>
           check) {
  const Array &a = inputs[0];
  if (Error error = checkFactorable(a, options))
    return error;
  std::string ops = (options.pivot ? "pivoted_qr" : "qr") + users;
  Expected<std::vector<Array>> results = run(ops, words, inputs, options);
  if (!results)
    return results.takeError();
  ArrayRef<Array> factors = ArrayRef(*results).drop_back(options.pivot);
  auto checkAll = [&](Members members, bool fast) -> Error {
    if (!options.pivot)
      return check(a, factors, members, fast);
    const Array &r = users.empty() ? factors.front() : factors.back();
    Expected<Array> permuted = checkPivots(a, r, results->back(), members);
    return permuted ? check(*permuted, factors, members, /*fast=*/false)
                    : permuted.takeError();
  };
  return conclude(findQrFaults(a, factors), options, checkAll, [&] {
    return deliver(*results, getArrayNames(ops, /*outputs=*/true), options);
  });
}

Error runGeqrf(MutableArrayRef<Array> inputs, const Options &options) {
  return factor(
      "", "", inputs, options,
      [](const Array &a, ArrayRef<Array> factors, Members members, bool fast) {
        return checkGeqrf(a, factors[0], factors[1], members, fast);
      });
}

Error runQr(MutableArrayRef<Array> inputs, const Options &options) {
  bool hasQ = options.mode != "r";
  std::string words = options.mode == "complete" ? "complete" : "";
  return factor(
      hasQ ? " form_q extract_r" : " extract_r",
      words + (options.positive ? " positive" : ""), inputs, options,
      [&](const Array &a, ArrayRef<Array> factors, Members members, bool fast) {
        return hasQ ? checkQr(a, factors[0], factors[1], members, fast)
                    : checkR(a, factors[0], members, fast);
      });
}

Error runLstsq(MutableArrayRef<Array> inputs, const Options &options) {
  Array &a = inputs[0], &b = inputs[1];
  if (Error error = checkFactorable(a, options))
    return error;
  if (Error error = checkSameType(a, b, options))
    return error;
  bool isVector = b.getRank() == a.getRank() - 1;
  if (isVector) {
    Shape column(b.getShape());
    column.push_back(1);
    b.reshape(column);
  }
  // The results are X, info, the rank and the residuals. No file is for info.
  bool wantsAll = options.outputs.size() != 1;
  size_t others[] = {1, 2, 3};
  Expected<std::vector<Array>> results =
      run("lstsq", "", inputs, options,
          ArrayRef(others).drop_back(wantsAll ? 2 : 0));
  if (!results)
    return results.takeError();
  Array info = std::move((*results)[1]);
  results->erase(results->begin() + 1);
  Array &x = results->front(), &rank = (*results)[1];
  warnOfRanks(a, x, info, rank, options.operands[0]);
  return conclude(
      findLstsqFaults(a, b, x, info, options.operands), options,
      [&](Members members, bool fast) {
        return checkLstsq(a, b, x, members, fast, &rank,
                          options.rcond.value_or(0));
      },
      [&] {
        if (isVector)
          for (Array *each : {&x, &results->back()})
            each->reshape(Shape(each->getShape().drop_back()));
        std::string names[] = {"X", "rank", "residuals"};
        size_t count = wantsAll ? std::size(names) : 1;
        return deliver(ArrayRef(*results).take_front(count),
                       ArrayRef(names).take_front(count), options);
      });
}

Error runSpectral(MutableArrayRef<Array> inputs, const Options &options) {
  const Array &a = inputs[0];
  if (Error error = checkFactorable(a, options))
    return error;
  bool isHermitian = StringRef(options.command).starts_with("eig");
  std::string whole = isHermitian ? "eigh" : "svd";
  std::string words = options.upper ? "upper" : options.mode;
  Expected<std::vector<Array>> results =
      run(options.command, words, inputs, options);
  if (!results)
    return results.takeError();
  if (isHermitian)
    warnOfAsymmetry(a, options.upper, options.operands[0]);

  // Values alone are judged with the vectors of a second run.
  const Array &values = (*results)[options.command == "svd"];
  auto checkWith = [&](ArrayRef<Array> all, Members members) {
    return isHermitian ? checkEigh(a, values, all[1], members, options.upper)
                       : checkSvd(a, all[0], values, all[2], members);
  };
  auto check = [&](Members members, bool) -> Error {
    if (options.command == whole)
      return checkWith(*results, members);
    Options quiet = options;
    quiet.outputs.clear();
    quiet.time = quiet.explain = false;
    Expected<std::vector<Array>> all = run(whole, words, inputs, quiet);
    return all ? checkWith(*all, members) : all.takeError();
  };
  return conclude(
      findSpectralFaults(a, values, options.operands[0]), options, check, [&] {
        return deliver(*results,
                       getArrayNames(options.command, /*outputs=*/true),
                       options);
      });
}

Error runMatmul(MutableArrayRef<Array> inputs, const Options &options) {
  Array &a = inputs[0], &b = inputs[1];
  // As in NumPy, a matrix times a vector is a vector.
  bool isVector = b.getRank() == 1;
  if (isVector)
    b.reshape({b.getSize(), 1});
  if (Error error = checkSameType(a, b, options))
    return error;
  Expected<std::vector<Array>> results = run("matmul", "", inputs, options);
  if (!results)
    return results.takeError();
  Array &c = results->front();
  return conclude(
      findMatmulFaults(a, b, c), options,
      [&](Members members, bool fast) {
        return checkMatmul(a, b, c, members, fast);
      },
      [&] {
        if (isVector)
          c.reshape(Shape(c.getShape().drop_back()));
        return deliver(c, {"C"}, options);
      });
}

} // namespace kx
