//===- DLPack.h - Reading an array that Python holds ------------*- C++ -*-===//

#ifndef KX_PYTHON_NATIVE_DLPACK_H
#define KX_PYTHON_NATIVE_DLPACK_H

#include "Call.h"

#include <nanobind/nanobind.h>

namespace kx::python {

/// `array` is a DLPack capsule, or an object whose type has DLPack's C exchange
/// interface. Nothing is taken over: the view is valid as long as `array` is.
View viewArray(nanobind::handle array);

/// Bytes that differ if any array's type, device, sizes or strides do.
nanobind::bytes describeArrays(const nanobind::tuple &arrays);

} // namespace kx::python

#endif // KX_PYTHON_NATIVE_DLPACK_H
