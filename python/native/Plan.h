//===- Plan.h - A warm call, from arrays to results -------------*- C++ -*-===//
//
// kx/_native.pyi describes the arguments. This is in C++ because the same steps
// in Python take longer than a small factorization does.
//
//===----------------------------------------------------------------------===//

#ifndef KX_PYTHON_NATIVE_PLAN_H
#define KX_PYTHON_NATIVE_PLAN_H

#include "Call.h"

#include <nanobind/nanobind.h>

namespace kx::python {

class Plan {
public:
  Plan(std::string_view source, int gpu, nanobind::tuple allocators,
       nanobind::object makeByteAllocator, nanobind::object exportArray,
       nanobind::object getStream);

  /// A call with all of its memory, which it keeps alive.
  class Bound {
  public:
    Bound(Plan &plan, const nanobind::tuple &inputs,
          const nanobind::tuple &scalars, nanobind::object given);

    void launch(uintptr_t stream);

    nanobind::object outputs;

  private:
    Plan &plan;
    Call call;
    nanobind::object inputs, workspace;
    void *workspaceData = nullptr;
  };

  /// Launches on the current stream, and returns the outputs.
  nanobind::object run(const nanobind::tuple &inputs,
                       const nanobind::tuple &scalars,
                       nanobind::object outputs);

private:
  const KxProgram *program;
  int gpu;
  /// Guarded by the GIL.
  int32_t isReplayFutile = 0;
  nanobind::tuple allocators;
  nanobind::object makeByteAllocator, exportArray, getStream;
  nanobind::object allocateWorkspace;
};

} // namespace kx::python

#endif // KX_PYTHON_NATIVE_PLAN_H
