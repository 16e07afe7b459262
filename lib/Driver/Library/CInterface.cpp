//===- CInterface.cpp - The C text around a library's functions -----------===//
//
// Of the user's text, only identifiers reach it.
//
//===----------------------------------------------------------------------===//

#include "CInterface.h"

#include "Kx/Conversion/ElementTypes.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/StringSet.h"
#include "llvm/Support/FormatVariadic.h"

using llvm::formatv;

namespace mlir::kx::library {

/// The text of Kx/Runtime/Abi.h.
static constexpr const char *kAbiHeader =
#include "AbiText.inc"
    ;

static constexpr const char *kHeaderStart =
    R"(/* Written by `kx compile`, for {1}.
 *
 * Arrays are packed, row-major and in the device's memory. A function enqueues
 * its work on `stream`, a CUstream or cudaStream_t, and may be captured in a
 * graph. Its workspace is aligned to {2} bytes. All are thread-safe, and return
 * 0, or else a KxStatus. */

#ifndef KX_LIBRARY_{0}_H
#define KX_LIBRARY_{0}_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {{
#endif

/* The cause of the failure of this thread's last call, or an empty string. */
const char *{0}_last_error(void);
)";

static constexpr const char *kSourceStart = R"(
#include <string.h>

void kxInitContext(KxContext *, KxDevice);
KxStatus kxChooseChip(KxContext *, const char *const *, int32_t, int32_t *);
KxStatus kxFail(KxContext *, const char *, const int64_t *, int32_t);

static _Thread_local KxContext context;
static const char *const forms[] = {{"{1}"};
enum {{ formCount = sizeof forms / sizeof *forms };

const char *{0}_last_error(void) {{ return context.status ? context.message : ""; }

/* Starts a call, and packs the inputs' strides. */
static void prepare(KxBuffer *inputs, int count) {{
  kxInitContext(&context, {2});
  for (KxBuffer *input = inputs; input != inputs + count; ++input) {{
    uint64_t stride = 1;
    for (int i = input->rank - 1; i >= 0; --i) {{
      input->strides[i] = (int64_t)stride;
      stride *= input->sizes[i] ? input->sizes[i] : 1;
    }
  }
}
)";

/// The stream is not known yet, so the workspace suits every form.
static constexpr const char *kWorkspaceBody = R"(
{0} {{
  {1}
  *workspace_bytes = 0;
  for (int form = 0; form < formCount; ++form) {{
    int64_t bytes;
    if (queries{2}[form](&context, inputs, outputs, &bytes))
      return context.status;
    if (bytes > *workspace_bytes)
      *workspace_bytes = bytes;
  }
  return KX_SUCCESS;
}
)";

static constexpr const char *kSizesBody = R"(
{0} {{
  {1}
  int64_t bytes, number = output;
  if (queries{2}[0](&context, inputs, outputs, &bytes))
    return context.status;
  if (output < 0 || output >= {3})
    return kxFail(&context, "there is no output {{}", &number, 1);
  memcpy(sizes, outputs[output].sizes, outputs[output].rank * sizeof *sizes);
  return KX_SUCCESS;
}
)";

static constexpr const char *kEntryBody = R"(
{0} {{
  {1}
  int64_t bytes;
  int32_t form = 0;
  context.stream = stream;
  if ((formCount > 1 && kxChooseChip(&context, forms, formCount, &form)) ||
      queries{2}[form](&context, inputs, outputs, &bytes))
    return context.status;
{3}  context.workspace = workspace;
  context.workspaceBytes = workspace_bytes;
  return entries{2}[form](&context, inputs, outputs);
}
)";

static std::string toIdentifier(StringRef name) {
  std::string identifier = name.str();
  std::ranges::replace_if(
      identifier, [](char c) { return !llvm::isAlnum(c); }, '_');
  return identifier;
}

FailureOr<CInterface> CInterface::create(StringRef name,
                                         ArrayRef<Signature> functions,
                                         KxDevice device, Location loc) {
  if (name.empty() || !llvm::isAlpha(name.front()))
    return emitError(loc) << "the library's name '" << name
                          << "' must start with a letter";
  CInterface interface;
  interface.prefix = toIdentifier(name);
  interface.functions = functions;
  interface.device = device;
  llvm::StringSet<> taken{interface.prefix + "_last_error"};
  for (const Signature &function : functions)
    for (const char *suffix : {"", "_workspace", "_output_sizes"})
      if (std::string symbol = interface.getName(function) + suffix;
          !taken.insert(symbol).second)
        return emitError(function.loc) << "this function needs the C name "
                                       << symbol << ", which is taken";
  return interface;
}

std::string CInterface::getEntryName(size_t form, size_t function) {
  return formatv("kxForm{0}Function{1}", form, function);
}

std::string CInterface::getName(const Signature &function) const {
  return prefix + "_" + toIdentifier(function.name);
}

/// Floats that C lacks are `void`, and so are complex numbers, for which C and
/// C++ have no type in common.
static std::string getCType(Type array) {
  const KxElement &element = getAbiElement(array);
  if (!element.isFloat())
    return formatv("{0}int{1}_t", element.type == KX_I1 ? "u" : "",
                   8 * element.bytes);
  return element.type == KX_F32   ? "float"
         : element.type == KX_F64 ? "double"
                                  : "void";
}

static std::string getSizeName(size_t input, size_t dimension) {
  return formatv("input{0}_size{1}", input, dimension);
}

/// The dynamic sizes of the inputs as parameters, each followed by a comma.
static std::string declareDynamicSizes(const Signature &function) {
  std::string text;
  for (auto [input, type] : llvm::enumerate(function.inputs))
    for (auto [dimension, size] : llvm::enumerate(getAbiShape(type)))
      if (ShapedType::isDynamic(size))
        text += "\n    int64_t " + getSizeName(input, dimension) + ",";
  return text;
}

static bool hasDynamicOutput(const Signature &function) {
  return llvm::any_of(function.outputs, [](Type type) {
    return !cast<ShapedType>(type).hasStaticShape();
  });
}

std::string CInterface::declareWorkspace(const Signature &function) const {
  return formatv("int32_t {0}_workspace({1}\n    int64_t *workspace_bytes)",
                 getName(function), declareDynamicSizes(function));
}

std::string CInterface::declareSizes(const Signature &function) const {
  return formatv(
      "int32_t {0}_output_sizes({1}\n    int32_t output, int64_t *sizes)",
      getName(function), declareDynamicSizes(function));
}

std::string CInterface::declareEntry(const Signature &function) const {
  std::string text;
  llvm::raw_string_ostream os(text);
  auto declare = [&](StringRef role, ArrayRef<Type> arrays) {
    for (auto [index, type] : llvm::enumerate(arrays)) {
      auto shaped = dyn_cast<ShapedType>(type);
      if (isa<ComplexType>(type)) {
        os << formatv("\n    const void *{0}{1}, /* {2}, on the host */", role,
                      index, type);
        continue;
      }
      if (!shaped) {
        os << formatv("\n    {0} {1}{2},", getCType(type), role, index);
        continue;
      }
      bool isConstant = role == "input" && isa<TensorType>(type);
      os << formatv(
          "\n    {0}{1} *{2}{3}, /* {4} */", isConstant ? "const " : "",
          getCType(type), role, index,
          RankedTensorType::get(shaped.getShape(), shaped.getElementType()));
    }
  };
  os << "int32_t " << getName(function) << "(";
  declare("input", function.inputs);
  declare("output", function.outputs);
  os << declareDynamicSizes(function)
     << "\n    void *workspace, int64_t workspace_bytes, void *stream)";
  return text;
}

void CInterface::printHeader(raw_ostream &os, ArrayRef<StringRef> chips) const {
  os << formatv(
      kHeaderStart, prefix,
      (device == KX_DEVICE_EMULATE ? "the emulator of " : "") +
          (device == KX_DEVICE_CPU ? "the CPU" : llvm::join(chips, ", ")),
      KX_WORKSPACE_ALIGNMENT);
  for (const Signature &function : functions) {
    os << "\n" << declareWorkspace(function) << ";\n\n";
    if (hasDynamicOutput(function))
      os << "/* Writes a size for each dimension of one output. */\n"
         << declareSizes(function) << ";\n\n";
    os << declareEntry(function) << ";\n";
  }
  os << "\n#ifdef __cplusplus\n}\n#endif\n\n#endif\n";
}

/// The start of each function's body. C has no empty arrays, so each has one
/// element more.
static std::string declareBuffers(const Signature &function) {
  std::string text = "KxBuffer inputs[] = {";
  for (auto [input, type] : llvm::enumerate(function.inputs)) {
    SmallVector<std::string> sizes;
    for (auto [dimension, size] : llvm::enumerate(getAbiShape(type)))
      sizes.push_back(ShapedType::isDynamic(size)
                          ? getSizeName(input, dimension)
                          : std::to_string(size));
    text +=
        formatv("{{0, {0}, {1}, {{{2}}}, ", getAbiElement(type).type,
                sizes.size(), sizes.empty() ? "0" : llvm::join(sizes, ", "));
  }
  return text +
         formatv("{{0}}, outputs[{0} + 1] = {{{{0}};\n  prepare(inputs, {1});",
                 function.outputs.size(), function.inputs.size())
             .str();
}

void CInterface::printFunction(raw_ostream &os, size_t index,
                               size_t forms) const {
  const Signature &function = functions[index];
  std::string entries, queries, pointers;
  for (size_t form = 0; form < forms; ++form) {
    std::string entry = getEntryName(form, index);
    os << formatv(
        "\nKxStatus {0}(KxContext *, const KxBuffer *, const KxBuffer *);\n"
        "KxStatus {0}_query(KxContext *, const KxBuffer *, KxBuffer *, int64_t "
        "*);\n",
        entry);
    entries += entry + ", ";
    queries += entry + "_query, ";
  }
  os << formatv("static const KxEntry entries{0}[] = {{{1}};\nstatic const "
                "KxQuery queries{0}[] = {{{2}};\n",
                index, entries, queries);
  auto point = [&](StringRef role, ArrayRef<Type> types) {
    for (auto [i, type] : llvm::enumerate(types))
      pointers += formatv("  {0}s[{1}].data = (void *){2}{0}{1};\n", role, i,
                          isAbiScalar(type) && !isComplex(type) ? "&" : "");
  };
  point("input", function.inputs);
  point("output", function.outputs);

  std::string buffers = declareBuffers(function);
  os << formatv(kWorkspaceBody, declareWorkspace(function), buffers, index);
  if (hasDynamicOutput(function))
    os << formatv(kSizesBody, declareSizes(function), buffers, index,
                  function.outputs.size());
  os << formatv(kEntryBody, declareEntry(function), buffers, index, pointers);
}

void CInterface::printSource(raw_ostream &os,
                             ArrayRef<std::string> forms) const {
  os << kAbiHeader
     << formatv(kSourceStart, prefix, llvm::join(forms, "\", \""), device);
  for (size_t index = 0; index < functions.size(); ++index)
    printFunction(os, index, forms.size());
}

} // namespace mlir::kx::library
