//===- Commands.cpp - What each command does ------------------------------===//

#include "Commands.h"
#include "Compile.h"
#include "Convert.h"
#include "Errors.h"
#include "Execute.h"
#include "Faults.h"
#include "Files/Files.h"
#include "Operations.h"
#include "Regression.h"
#include "Results.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSwitch.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace kx {

/// Parses the "4x3xf32" of "random:4x3xf32".
static bool parseArrayType(StringRef text, Shape &shape, KxType &type) {
  SmallVector<StringRef> words;
  text.split(words, 'x');
  std::optional<KxType> parsed = parseType(words.pop_back_val());
  type = parsed.value_or(KX_F64);
  return parsed && all_of(words, [&](StringRef word) {
           return to_integer(word, shape.emplace_back(), 10) &&
                  shape.back() >= 0;
         });
}

static Expected<std::vector<Array>> loadInputs(ArrayRef<std::string> names) {
  std::vector<Array> inputs;
  for (StringRef name : names) {
    StringRef rest = name;
    bool isRandom = rest.consume_front("random:");
    Shape shape;
    KxType type = KX_F64;
    if (isRandom && !parseArrayType(rest, shape, type))
      return badUsage(
          "'{0}' is not sizes and one of f16, bf16, f32, f64, c64, c128, "
          "f8E4M3FN and f8E5M2, as in random:8x64x32xf32",
          name);
    Expected<Array> input =
        isRandom ? Array::random(shape, type, inputs.size()) : readArray(name);
    if (!input)
      return failure("{0}: {1}", name, toString(input.takeError()));
    inputs.push_back(std::move(*input));
  }
  return inputs;
}

/// Gives each input the integer type that `wanted` has for it, or else `dtype`.
/// Without either, floats keep their type and integers become f64.
static Error adaptInputs(MutableArrayRef<Array> inputs,
                         ArrayRef<std::string> names,
                         std::optional<KxType> dtype,
                         ArrayRef<KxArrayType> wanted = {}) {
  for (auto [index, input, name] : enumerate(inputs, names)) {
    KxType type =
        dtype.value_or(isInteger(input.getType()) ? KX_F64 : input.getType());
    if (!wanted.empty() && isInteger(wanted[index].type))
      type = wanted[index].type;
    if (type == input.getType())
      continue;
    if (Error error = convert(input, type).moveInto(input))
      return failure("{0}: {1}", name, toString(std::move(error)));
  }
  return Error::success();
}

static Expected<std::string> readProgram(StringRef path) {
  auto source = MemoryBuffer::getFile(path);
  if (!source)
    return failure("{0}: {1}", path, source.getError().message());
  return (*source)->getBuffer().str();
}

static Error runProgram(const Options &options) {
  if (options.operands.empty())
    return badUsage("run takes a program, and then its inputs");
  if (options.check)
    return badUsage("--check is not for run, whose results it does not know");
  StringRef path = options.operands.front();
  Expected<std::string> source = readProgram(path);
  if (!source)
    return source.takeError();
  ArrayRef<std::string> files = ArrayRef(options.operands).drop_front();
  Expected<std::vector<Array>> inputs = loadInputs(files);
  if (!inputs)
    return inputs.takeError();

  Expected<std::vector<Array>> results =
      execute(*source, path, *inputs, options, /*unwritten=*/{},
              [&](ArrayRef<KxArrayType> wanted) {
                return adaptInputs(*inputs, files, options.dtype, wanted);
              });
  if (!results)
    return results.takeError();
  std::vector<std::string> names(results->size());
  for (auto [index, name] : enumerate(names))
    name = "result " + std::to_string(index);
  noteNonFinite(*inputs, *results, names);
  return deliver(*results, names, options);
}

static Error runCompile(const Options &options) {
  if (options.operands.size() != 1 || options.outputs.size() != 1)
    return badUsage("compile takes 1 program, and one -o libNAME.so");
  if (!options.entry.empty() || options.check || options.time || options.dtype)
    return badUsage("compile takes no --entry, --check, --time or --dtype");
  StringRef path = options.operands.front();
  Expected<std::string> source = readProgram(path);
  if (!source)
    return source.takeError();
  return writeLibrary(*source, path, options);
}

static Error runTune(Options options) {
  if (options.operands.size() != 1)
    return badUsage("tune takes 1 program, but got {0} operands",
                    options.operands.size());
  if (!options.outputs.empty() || !options.entry.empty() || options.check)
    return badUsage(
        "tune takes no -o, --entry or --check; name its file with --tuning-db");
  StringRef path = options.operands.front();
  Expected<std::string> source = readProgram(path);
  if (!source)
    return source.takeError();
  if (options.tuningDb.empty())
    options.tuningDb = "kx-tuning.db";
  if (Error error = tune(*source, path, options))
    return error;
  outs() << "To run with the winners, pass --tuning-db " << options.tuningDb
         << "\n";
  return Error::success();
}

Error runCommand(Options options) {
  if (options.command == "tune")
    return runTune(options);
  if (options.command == "compile")
    return runCompile(options);
  if (options.command == "run")
    return runProgram(options);
  auto [operation, count] =
      StringSwitch<std::pair<Operation *, size_t>>(options.command)
          .Case("geqrf", {runGeqrf, 1})
          .Case("lstsq", {runLstsq, options.target.empty() ? 2 : 1})
          .Case("matmul", {runMatmul, 2})
          .Case("qr", {runQr, 1})
          .Cases({"eigh", "eigvalsh", "svd", "svdvals"}, {runSpectral, 1})
          .Default({runOp,
                    getArrayNames(options.command, /*outputs=*/false).size()});
  if (count == 0)
    return badUsage(
        "unknown command '{0}'; the commands are qr, lstsq, geqrf, "
        "eigh, svd, matmul, run, compile, tune and the dialect's other ops",
        options.command);
  if (options.operands.size() != count)
    return badUsage("{0} takes {1} input{2}, but got {3}", options.command,
                    count, count == 1 ? "" : "s", options.operands.size());
  if (!options.entry.empty())
    return badUsage("--entry is for run");
  Expected<std::vector<Array>> inputs = options.target.empty()
                                            ? loadInputs(options.operands)
                                            : loadRegression(options);
  if (!inputs)
    return inputs.takeError();
  if (Error error = adaptInputs(*inputs, options.operands, options.dtype,
                                getInputKinds(options.command)))
    return error;
  if (options.rcond) {
    inputs->push_back(cantFail(Array::zeros({}, KX_F64)));
    inputs->back().set(0, *options.rcond);
  }
  return operation(*inputs, options);
}

} // namespace kx
