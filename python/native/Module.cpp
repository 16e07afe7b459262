//===- Module.cpp - kx._native --------------------------------------------===//
//
// kx/_native.pyi describes it.
//
//===----------------------------------------------------------------------===//

#include "DLPack.h"
#include "Plan.h"
#include "Xla.h"

#include "Kx/Runtime/Elements.h"
#include "Kx/Runtime/Runtime.h"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

namespace nb = nanobind;
using namespace kx::python;
using namespace nb::literals;

static void translate(const std::exception_ptr &exception, void *) {
  try {
    std::rethrow_exception(exception);
  } catch (const Failure &failure) {
    PyErr_SetString(failure.status == KX_OUT_OF_MEMORY ? PyExc_MemoryError
                    : failure.status == KX_INVALID_ARGUMENT
                        ? PyExc_ValueError
                        : PyExc_RuntimeError,
                    failure.what());
  }
}

/// A scalar has no shape.
using Input = std::pair<std::optional<std::vector<int64_t>>, std::string_view>;

static KxArrayType getType(const Input &input) {
  const auto &[shape, name] = input;
  const KxElement *element =
      std::ranges::find(kElements, name, &KxElement::arrayName);
  if (element == std::end(kElements) || (shape && shape->size() > KX_MAX_RANK))
    throw Failure(KX_INVALID_ARGUMENT, "an input has no type that Kx knows");
  KxArrayType type{.type = element->type, .isScalar = !shape};
  for (int64_t size : shape.value_or(std::vector<int64_t>()))
    type.sizes[type.rank++] = size;
  return type;
}

static nb::list describeRecipe(const char *ops) {
  nb::list specs;
  kxProgramDescribe(
      ops,
      [](void *user, const KxArraySpec *spec) {
        static_cast<nb::list *>(user)->append(
            nb::make_tuple(spec->name, spec->sizes, spec->element,
                           spec->isOutput != 0, spec->mayBeShared != 0));
      },
      &specs);
  return specs;
}

NB_MODULE(_native, module) {
  nb::register_exception_translator(translate);
  // Plans live in a cache until the process ends.
  nb::set_leak_warnings(false);
  module.attr("VERSION") = KX_VERSION;
  module.attr("CPU") = kCpu;
  module.attr("DYNAMIC") = KX_DYNAMIC_SIZE;
  nb::dict elements;
  for (const KxElement &each : kElements)
    elements[each.arrayName] = nb::make_tuple(
        each.name, each.bytes, each.isFloat(),
        kElements[each.computed].arrayName, kElements[each.part].arrayName);
  module.attr("ELEMENTS") = elements;

  nb::class_<Plan>(module, "Plan")
      .def(nb::init<std::string_view, int, nb::tuple, nb::object, nb::object,
                    nb::object>(),
           "source"_a, "gpu"_a, "allocators"_a, "byte_allocator"_a,
           "export"_a.none(), "stream"_a)
      .def("run", &Plan::run, "inputs"_a, "scalars"_a, "outputs"_a.none());

  nb::class_<Plan::Bound>(module, "Call")
      .def(nb::init<Plan &, const nb::tuple &, const nb::tuple &, nb::object>(),
           "plan"_a, "inputs"_a, "scalars"_a, "outputs"_a.none(),
           nb::keep_alive<1, 2>())
      .def("launch", &Plan::Bound::launch);

  module.def("describe", describeArrays);
  module.def("overlap", [](nb::handle first, nb::handle second) {
    return viewArray(first).overlaps(viewArray(second));
  });
  module.def("describe_chip", [](int gpu, uintptr_t stream) {
    return describeChip(gpu, reinterpret_cast<void *>(stream));
  });
  module.def("describe_recipe", describeRecipe);
  module.def("write", [](const char *ops, const char *options,
                         const std::vector<Input> &inputs) {
    std::vector<KxArrayType> types(inputs.size());
    std::ranges::transform(inputs, types.begin(), getType);
    return write(
        {ops, options, types.data(), static_cast<int32_t>(types.size())});
  });
  module.def("narrow", [](std::string_view source,
                          const std::vector<std::pair<int64_t, int64_t>> &given,
                          const char *chip) {
    std::vector<KxMatrixSizes> sizes;
    sizes.reserve(given.size());
    for (auto [rows, columns] : given)
      sizes.push_back({rows, columns});
    return narrow(source, sizes, chip);
  });
  module.def(
      "compile",
      [](std::string_view source, const char *chip) {
        loadProgram(source, chip);
      },
      nb::call_guard<nb::gil_scoped_release>());
  module.def("set_program_capacity", setProgramCapacity);
  module.def("count_programs", [] {
    Statistics statistics = getStatistics();
    return nb::make_tuple(statistics.compiled, statistics.loaded);
  });
  module.def("add_cublaslt_folder", kxAddCublasLtFolder);
  module.def("xla_handlers", [] {
    nb::dict handlers;
    handlers["cpu"] = nb::capsule(getCpuHandler());
    handlers["CUDA"] = nb::capsule(getCudaHandler());
    return handlers;
  });
}
