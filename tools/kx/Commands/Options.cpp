//===- Options.cpp - The command line -------------------------------------===//

#include "Options.h"
#include "Array.h"
#include "Errors.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/Support/CommandLine.h"

using namespace llvm;

namespace kx {

static constexpr const char *kOverview =
    R"(QR, least squares, eigenvalues, the SVD and matmul, compiled for the GPU

  kx qr     A   [-o Q -o R] [--mode reduced|complete|r] [--positive] [--pivot]
  kx lstsq  A B [-o X [-o RANK -o RESIDUALS]] [--rcond NUMBER]
  kx lstsq  TABLE --target NAME [--intercept] [-o X ...]
  kx geqrf  A   [-o H -o TAU] [--pivot]
  kx eigh   A   [-o W -o V] [--upper]               or eigvalsh, for W alone
  kx svd    A   [-o U -o S -o VH] [--mode complete] or svdvals, for S alone
  kx matmul A B [-o C]
  kx run    PROGRAM.mlir [--entry NAME] [INPUT ...] [-o OUTPUT ...]
  kx compile PROGRAM.mlir -o libNAME.so [--chip sm_NN,...]
  kx tune   PROGRAM.mlir [--tuning-db FILE]

An input is a .npy file, a Matrix Market file, a table such as CSV (each may be
gzipped), or standard normal entries, such as random:640x512x512xf32.
)";

namespace {

/// A flag that takes one of a few words. The first is its default, and may be
/// empty.
class Choice {
public:
  Choice(StringRef name, StringRef description,
         std::initializer_list<StringRef> words, cl::OptionCategory &category)
      : words(words), listed(StringRef(join(words, "|")).ltrim('|')),
        flag(name, cl::desc(description), cl::value_desc(listed),
             cl::init(words.begin()->str()), cl::cat(category)) {}

  const std::string &get() const { return flag; }

  Error verify() const {
    if (is_contained(words, get()))
      return Error::success();
    return badUsage("--{0} is '{1}', and must be one of {2}", flag.ArgStr,
                    get(), listed);
  }

private:
  SmallVector<StringRef> words;
  std::string listed;
  cl::opt<std::string> flag;
};

} // namespace

Expected<Options> parseOptions(int argc, char **argv) {
  static cl::OptionCategory category("Options");
  cl::cat ours(category);
  static cl::list<std::string> words(cl::Positional, ours,
                                     cl::desc("COMMAND OPERAND..."));
  static cl::list<std::string> outputs(
      "o", ours, cl::value_desc("file"),
      cl::desc("Write the next result to a .npy, .mtx or .csv file"));
  static Choice device("device", "Where to run; auto is the GPU, else the CPU",
                       {"auto", "cuda", "cpu", "emulate"}, category);
  static Choice dtype(
      "dtype", "Convert the inputs to this type",
      {"", "f16", "bf16", "f32", "f64", "c64", "c128", "f8E4M3FN", "f8E5M2"},
      category);
  static Choice precision("precision", "The accuracy of f32 arithmetic",
                          {"full", "fast"}, category);
  static Choice gemm("gemm", "Who runs matmuls",
                     {"auto", "cublaslt", "generated"}, category);
  static Choice mode("mode", "The factors of 'qr' or 'svd'; by default reduced",
                     {"", "reduced", "complete", "r"}, category);
  static cl::opt<bool> positive(
      "positive", ours, cl::desc("Make the diagonal of qr's R non-negative"));
  static cl::opt<bool> pivot(
      "pivot", ours,
      cl::desc(
          "For 'qr' and 'geqrf', pivot the columns; P is one more result"));
  static cl::opt<bool> upper(
      "upper", ours,
      cl::desc("For 'eigh' and 'eigvalsh', read the upper triangle"));
  static cl::opt<double> rcond(
      "rcond", ours, cl::value_desc("number"),
      cl::desc("For 'lstsq', a condition of 1 / this is rank-deficient"));
  static cl::opt<std::string> target(
      "target", ours, cl::value_desc("name"),
      cl::desc("For 'lstsq', fit this column of a table to the others"));
  static cl::opt<bool> intercept(
      "intercept", ours, cl::desc("With --target, fit a constant term too"));
  static cl::opt<std::string> chip(
      "chip", ours, cl::value_desc("sm_NN"),
      cl::desc("The chip to plan for; by default the device's"));
  static cl::opt<std::string> entry("entry", ours, cl::value_desc("name"),
                                    cl::desc("The function that 'run' calls"));
  static cl::opt<std::string> tuningDb(
      "tuning-db", ours, cl::value_desc("file"),
      cl::desc("The tuning database to use, or for 'tune' to write"));
  static cl::opt<bool> autotune(
      "autotune", ours, cl::desc("Time cuBLASLt's candidates on first use"));
  static cl::opt<bool> check(
      "check", ours,
      cl::desc("Measure the error, and fail if it is too large"));
  static cl::opt<bool> time("time", ours,
                            cl::desc("Time the compilation and the call"));
  static cl::opt<bool> explain("explain", ours,
                               cl::desc("Print the schedules, and why"));

  cl::HideUnrelatedOptions(category);
  cl::SetVersionPrinter([](raw_ostream &os) { os << "kx " KX_VERSION "\n"; });
  // LLVM prints some of its complaints itself, whatever stream it is given.
  if (!cl::ParseCommandLineOptions(argc, argv, kOverview, &errs()))
    return badUsage("the command line is not valid");
  for (const Choice *choice : {&device, &dtype, &precision, &gemm, &mode})
    if (Error error = choice->verify())
      return error;
  if (words.empty())
    return badUsage("no command was given");

  if (!(rcond >= 0 && rcond < 1))
    return badUsage("--rcond is {0:e}, and must be at least 0 and under 1",
                    rcond.getValue());
  if (words.front() == "svd" && mode.get() == "r")
    return badUsage("--mode r is for qr; svdvals gives the values alone");
  if (words.front() != "qr" && words.front() != "svd" && !mode.get().empty())
    return badUsage("--mode is for qr and svd");
  if (words.front() != "qr" && positive)
    return badUsage("--positive is for qr");
  if (words.front() != "eigh" && words.front() != "eigvalsh" && upper)
    return badUsage("--upper is for eigh and eigvalsh");
  if (words.front() != "qr" && words.front() != "geqrf" && pivot)
    return badUsage("--pivot is for qr and geqrf");
  if (words.front() != "lstsq" && rcond.getNumOccurrences())
    return badUsage("--rcond is for lstsq");
  if (words.front() != "lstsq" && !target.empty())
    return badUsage("--target is for lstsq");
  if (intercept && target.empty())
    return badUsage("--intercept needs --target");

  Options options{.command = words.front(),
                  .operands = {words.begin() + 1, words.end()},
                  .outputs = outputs,
                  .dtype = parseType(dtype.get()),
                  .chip = chip,
                  .gemm = gemm.get(),
                  .precision = precision.get(),
                  .entry = entry,
                  .tuningDb = tuningDb,
                  .mode = mode.get(),
                  .target = target,
                  .intercept = intercept,
                  .positive = positive,
                  .pivot = pivot,
                  .upper = upper,
                  .autotune = autotune,
                  .check = check,
                  .time = time,
                  .explain = explain};
  if (rcond.getNumOccurrences())
    options.rcond = rcond;
  if (device.get() == "cuda")
    options.device = KX_DEVICE_CUDA;
  else if (device.get() == "cpu")
    options.device = KX_DEVICE_CPU;
  else if (device.get() == "emulate")
    options.device = KX_DEVICE_EMULATE;
  return options;
}

} // namespace kx
