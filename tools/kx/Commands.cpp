//===- Commands.cpp - What each command does ------------------------------===//

#include "Commands.h"
#include "Check.h"
#include "Compile.h"
#include "Errors.h"
#include "Execute.h"
#include "Files.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;

namespace kx {

static constexpr const char *kQrProgram = R"(
func.func @geqrf(%a: tensor<{0}>) -> (tensor<{0}>, tensor<{1}>) {{
  %h0 = tensor.empty() : tensor<{0}>
  %tau0 = tensor.empty() : tensor<{1}>
  %h, %tau = kx.qr ins(%a : tensor<{0}>)
      outs(%h0, %tau0 : tensor<{0}>, tensor<{1}>) -> tensor<{0}>, tensor<{1}>
  return %h, %tau : tensor<{0}>, tensor<{1}>
})";

static constexpr const char *kMatmulProgram = R"(
func.func @matmul(%a: tensor<{0}>, %b: tensor<{1}>) -> tensor<{2}> {{
  %c0 = tensor.empty() : tensor<{2}>
  %c = kx.matmul ins(%a, %b : tensor<{0}>, tensor<{1}>)
      outs(%c0 : tensor<{2}>) -> tensor<{2}>
  return %c : tensor<{2}>
})";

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

static Expected<std::vector<Array>> loadInputs(ArrayRef<std::string> names,
                                               std::optional<KxType> dtype) {
  std::vector<Array> inputs;
  for (StringRef name : names) {
    StringRef rest = name;
    bool isRandom = rest.consume_front("random:");
    Shape shape;
    KxType type = KX_F64;
    if (isRandom && !parseArrayType(rest, shape, type))
      return badUsage("'{0}' is not sizes and one of f16, bf16, f32, f64, "
                      "f8E4M3FN and f8E5M2, "
                      "as in random:8x64x32xf32",
                      name);
    Expected<Array> input =
        isRandom ? Array::random(shape, type, inputs.size()) : readArray(name);
    if (input && dtype && *dtype != input->getType())
      input = input->convert(*dtype);
    if (!input)
      return failure("{0}: {1}", name, toString(input.takeError()));
    inputs.push_back(std::move(*input));
  }
  return inputs;
}

/// The type, and the top left corner of the first matrix.
static void summarize(StringRef name, const Array &array) {
  constexpr int64_t kRows = 4, kColumns = 6;
  outs() << name << ": " << array.describe() << "\n";
  if (array.getSize() == 0)
    return;
  int64_t columns = array.getRank() >= 1 ? array.getColumns() : 1;
  int64_t rows = array.getRank() >= 2 ? array.getRows() : 1;
  for (int64_t i = 0; i < std::min(rows, kRows); ++i) {
    for (int64_t j = 0; j < std::min(columns, kColumns); ++j)
      outs() << format(" %12.6g", array.get(i * columns + j));
    outs() << (columns > kColumns ? " ...\n" : "\n");
  }
  if (array.getSize() > std::min(rows, kRows) * columns)
    outs() << right_justify("...", 13) << "\n";
}

static Error deliver(ArrayRef<Array> results, ArrayRef<std::string> names,
                     const Options &options) {
  if (!options.outputs.empty())
    return writeArrays(options.outputs, results);
  for (auto [name, result] : zip_equal(names, results))
    summarize(name, result);
  return Error::success();
}

static Error runGeqrf(ArrayRef<Array> inputs, const Options &options) {
  const Array &a = inputs[0];
  if (a.getRank() < 2)
    return failure("{0} is {1}, and geqrf takes a matrix or a batch of them",
                   options.operands[0], a.describe());
  if (a.getType() != KX_F32 && a.getType() != KX_F64)
    return failure("{0} is {1}, and geqrf takes f32 or f64; convert it with "
                   "--dtype f32",
                   options.operands[0], a.describe());
  Shape tau(a.getBatchShape());
  tau.push_back(std::min(a.getRows(), a.getColumns()));

  std::string program =
      formatv(kQrProgram, a.describe(), formatType(tau, a.getType()));
  Expected<std::vector<Array>> results =
      execute(program, "geqrf", inputs, options);
  if (!results)
    return results.takeError();
  if (options.check)
    if (Error error = checkQr(a, (*results)[0], (*results)[1],
                              options.precision == "fast"))
      return error;
  return deliver(*results, {"H", "tau"}, options);
}

static Expected<Shape> getProductShape(const Array &a, const Array &b) {
  auto mismatch = [&](StringRef cause) {
    return failure("cannot multiply {0} by {1}: {2}", a.describe(),
                   b.describe(), cause);
  };
  if (a.getRank() < 2 || b.getRank() < 2)
    return mismatch("both must be matrices, or batches of them");
  if (a.getType() != b.getType() &&
      getElementBytes(a.getType()) + getElementBytes(b.getType()) > 2)
    return mismatch("their types differ; choose one with --dtype");
  if (a.getColumns() != b.getRows())
    return mismatch("the columns of the first and the rows of the second "
                    "differ in number");
  if (a.getRank() > 2 && b.getRank() > 2 &&
      a.getBatchShape() != b.getBatchShape())
    return mismatch("their batches differ");
  Shape shape((a.getRank() > 2 ? a : b).getBatchShape());
  shape.append({a.getRows(), b.getColumns()});
  return shape;
}

static Error runMatmul(MutableArrayRef<Array> inputs, const Options &options) {
  Array &a = inputs[0], &b = inputs[1];
  // As in NumPy, a matrix times a vector is a vector.
  bool isVector = b.getRank() == 1;
  if (isVector)
    b.reshape({b.getSize(), 1});
  Expected<Shape> shape = getProductShape(a, b);
  if (!shape)
    return shape.takeError();

  KxType type = getElementBytes(a.getType()) == 1 ? KX_F32 : a.getType();
  std::string program = formatv(kMatmulProgram, a.describe(), b.describe(),
                                formatType(*shape, type));
  Expected<std::vector<Array>> results =
      execute(program, "matmul", inputs, options);
  if (!results)
    return results.takeError();
  Array &c = results->front();
  if (options.check)
    if (Error error = checkMatmul(a, b, c, options.precision == "fast"))
      return error;
  if (isVector)
    c.reshape(Shape(c.getShape().drop_back()));
  return deliver(*results, {"C"}, options);
}

static Error runProgram(const Options &options) {
  if (options.operands.empty())
    return badUsage("run takes a program, and then its inputs");
  if (options.check)
    return badUsage("--check is for geqrf and matmul, whose results it knows");
  StringRef path = options.operands.front();
  auto source = MemoryBuffer::getFile(path);
  if (!source)
    return failure("{0}: {1}", path, source.getError().message());
  Expected<std::vector<Array>> inputs =
      loadInputs(ArrayRef(options.operands).drop_front(), options.dtype);
  if (!inputs)
    return inputs.takeError();

  Expected<std::vector<Array>> results =
      execute((*source)->getBuffer(), path, *inputs, options);
  if (!results)
    return results.takeError();
  std::vector<std::string> names(results->size());
  for (auto [index, name] : enumerate(names))
    name = "result " + std::to_string(index);
  return deliver(*results, names, options);
}

static Error runTune(Options options) {
  if (options.operands.size() != 1)
    return badUsage("tune takes 1 program, but got {0} operands",
                    options.operands.size());
  if (!options.outputs.empty() || !options.entry.empty() || options.check)
    return badUsage(
        "tune takes no -o, --entry or --check; name its file with --tuning-db");
  StringRef path = options.operands.front();
  auto source = MemoryBuffer::getFile(path);
  if (!source)
    return failure("{0}: {1}", path, source.getError().message());
  if (options.tuningDb.empty())
    options.tuningDb = "kx-tuning.db";
  if (Error error = tune((*source)->getBuffer(), path, options))
    return error;
  outs() << "To run with the winners, pass --tuning-db " << options.tuningDb
         << "\n";
  return Error::success();
}

Error runCommand(const Options &options) {
  if (options.command == "tune")
    return runTune(options);
  if (options.command == "run")
    return runProgram(options);
  bool isGeqrf = options.command == "geqrf";
  if (!isGeqrf && options.command != "matmul")
    return badUsage("unknown command '{0}'; the commands are geqrf, matmul, "
                    "run and tune",
                    options.command);
  if (options.operands.size() != (isGeqrf ? 1 : 2))
    return badUsage("{0} takes {1}, but got {2}", options.command,
                    isGeqrf ? "1 input" : "2 inputs", options.operands.size());
  if (!options.entry.empty())
    return badUsage("--entry is for run");
  Expected<std::vector<Array>> inputs =
      loadInputs(options.operands, options.dtype);
  if (!inputs)
    return inputs.takeError();
  return isGeqrf ? runGeqrf(*inputs, options) : runMatmul(*inputs, options);
}

} // namespace kx
