//===- Status.h - Recording a failure in a context --------------*- C++ -*-===//

#ifndef KX_LIB_RUNTIME_STATUS_H
#define KX_LIB_RUNTIME_STATUS_H

#include "Kx/Runtime/Abi.h"

namespace kx::runtime {

/// Records `status` and a printf-style message, unless the context already
/// holds a failure. Returns the context's status.
[[gnu::cold, gnu::format(printf, 3, 4)]] KxStatus
fail(KxContext &context, KxStatus status, const char *format, ...);

inline void clearStatus(KxContext &context) {
  context.status = KX_SUCCESS;
  context.message[0] = '\0';
}

} // namespace kx::runtime

#endif // KX_LIB_RUNTIME_STATUS_H
