//===- Status.cpp - Recording a failure in a context ----------------------===//

#include "Status.h"

#include <cstdarg>
#include <cstdio>

KxStatus kx::runtime::fail(KxContext &context, KxStatus status,
                           const char *format, ...) {
  if (context.status != KX_SUCCESS)
    return context.status;
  va_list values;
  va_start(values, format);
  std::vsnprintf(context.message, sizeof context.message, format, values);
  va_end(values);
  return context.status = status;
}
