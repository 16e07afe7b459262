//===- Errors.h - How the command reports what went wrong -------*- C++ -*-===//

#ifndef KX_TOOLS_KX_ERRORS_H
#define KX_TOOLS_KX_ERRORS_H

#include "llvm/Support/Error.h"
#include "llvm/Support/FormatVariadic.h"

namespace kx {

/// The work could not be done: exit status 1.
template <typename... Ts>
llvm::Error failure(const char *format, const Ts &...values) {
  return llvm::createStringError(llvm::formatv(format, values...).str());
}

/// The command line makes no sense: exit status 2.
class UsageError : public llvm::ErrorInfo<UsageError, llvm::StringError> {
public:
  static inline char ID; // NOLINT(readability-identifier-naming): LLVM's name.
  using ErrorInfo::ErrorInfo;
};

template <typename... Ts>
llvm::Error badUsage(const char *format, const Ts &...values) {
  return llvm::make_error<UsageError>(llvm::formatv(format, values...).str(),
                                      llvm::inconvertibleErrorCode());
}

} // namespace kx

#endif // KX_TOOLS_KX_ERRORS_H
