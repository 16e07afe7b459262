//===- Module.cpp - kx._native --------------------------------------------===//
//
// kx/_native.pyi describes it.
//
//===----------------------------------------------------------------------===//

#include "DLPack.h"
#include "Xla.h"

#include "Kx/Runtime/Runtime.h"

#include <nanobind/stl/string_view.h>

namespace nb = nanobind;
using namespace kx::python;
using WithoutGil = nb::call_guard<nb::gil_scoped_release>;

namespace {
struct Program {
  Program(std::string_view source, int gpu)
      : compiled(findProgram(source, gpu)), gpu(gpu) {}

  const KxProgram &compiled;
  int gpu;
};

/// It keeps its operands alive.
struct BoundCall : Call {
  BoundCall(const Program &program, nb::tuple given)
      : Call(program.compiled, program.gpu), operands(std::move(given)) {
    for (nb::handle operand : operands) {
      if (PyFloat_Check(operand.ptr()))
        add(nb::cast<double>(operand));
      else
        add(viewArray(operand));
    }
    neededBytes = measure();
  }

  nb::tuple operands;
  int64_t neededBytes;
};
} // namespace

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

NB_MODULE(_native, module) {
  nb::register_exception_translator(translate);
  // Plans live in a cache until the process ends.
  nb::set_leak_warnings(false);
  module.attr("VERSION") = KX_VERSION;
  module.attr("CPU") = kCpu;

  nb::class_<Program>(module, "Program")
      .def(nb::init<std::string_view, int>(), WithoutGil())
      .def_prop_ro("explanation", [](const Program &program) {
        return kxProgramExplanation(&program.compiled);
      });

  nb::class_<BoundCall>(module, "Call")
      .def(nb::init<const Program &, nb::tuple>())
      .def_ro("workspace_bytes", &BoundCall::neededBytes)
      .def(
          "launch",
          [](BoundCall &call, uintptr_t stream, nb::handle workspace) {
            void *data =
                workspace.is_none() ? nullptr : viewArray(workspace).data;
            nb::gil_scoped_release released;
            call.launch(reinterpret_cast<void *>(stream), data);
          },
          nb::arg("stream"), nb::arg("workspace").none());

  module.def("overlap", [](nb::handle first, nb::handle second) {
    return viewArray(first).overlaps(viewArray(second));
  });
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
