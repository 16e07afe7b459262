//===- Plan.cpp - A warm call, from arrays to results ---------------------===//

#include "Plan.h"
#include "DLPack.h"

namespace nb = nanobind;

namespace kx::python {

Plan::Plan(std::string_view source, int gpu, nb::tuple allocators,
           nb::object makeByteAllocator, nb::object exportArray,
           nb::object getStream)
    : gpu(gpu), allocators(std::move(allocators)),
      makeByteAllocator(std::move(makeByteAllocator)),
      exportArray(std::move(exportArray)), getStream(std::move(getStream)) {
  nb::gil_scoped_release released;
  program = &findProgram(source, gpu);
}

Plan::Bound::Bound(Plan &plan, const nb::tuple &inputs,
                   const nb::tuple &scalars, nb::object given)
    : outputs(std::move(given)), plan(plan), call(*plan.program, plan.gpu),
      inputs(inputs) {
  auto lend = [&](nb::handle array) {
    return plan.exportArray.is_none() ? nb::borrow(array)
                                      : plan.exportArray(array);
  };
  if (outputs.is_none()) {
    nb::list fresh;
    for (nb::handle allocate : plan.allocators)
      fresh.append(allocate());
    outputs = std::move(fresh);
  }
  for (nb::handle input : inputs)
    call.add(viewArray(input));
  for (nb::handle scalar : scalars)
    call.add(nb::cast<double>(scalar));
  for (nb::handle output : nb::cast<nb::list>(outputs))
    call.add(viewArray(lend(output)));
  if (int64_t bytes = call.measure()) {
    // A plan's layout is fixed, and so is this size.
    if (!plan.allocateWorkspace)
      plan.allocateWorkspace = plan.makeByteAllocator(bytes);
    workspace = plan.allocateWorkspace();
    workspaceData = viewArray(lend(workspace)).data;
  }
}

void Plan::Bound::launch(uintptr_t stream) {
  int32_t isFutile = plan.isReplayFutile;
  {
    nb::gil_scoped_release released;
    call.launch(reinterpret_cast<void *>(stream), workspaceData, isFutile);
  }
  plan.isReplayFutile = isFutile;
}

nb::object Plan::run(const nb::tuple &inputs, const nb::tuple &scalars,
                     nb::object outputs) {
  Bound bound(*this, inputs, scalars, std::move(outputs));
  bound.launch(gpu == kCpu ? 0 : nb::cast<uintptr_t>(getStream(gpu)));
  return std::move(bound.outputs);
}

} // namespace kx::python
