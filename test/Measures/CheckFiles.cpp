//===- CheckFiles.cpp - Runs kx's --check on results from files -----------===//
//
//   kx-check-files qr|geqrf|lstsq full|fast FILE FILE FILE
//
// The files are batches: A, Q and R; A, H and tau; or A, B and X. So the tests
// can give the measures results that Kx would never compute.
//
//===----------------------------------------------------------------------===//

#include "Checks/Check.h"
#include "Files/Files.h"

#include "llvm/ADT/Sequence.h"
#include "llvm/ADT/StringSwitch.h"

using namespace llvm;
using namespace kx;

int main(int argc, char **argv) {
  if (argc != 6)
    return 2;
  ExitOnError exitOnError;
  std::vector<Array> arrays;
  for (StringRef path : ArrayRef(argv, argc).take_back(3))
    arrays.push_back(exitOnError(readArray(path)));
  auto *check = StringSwitch<decltype(&checkQr)>(argv[1])
                    .Case("geqrf", checkGeqrf)
                    .Case("lstsq",
                          [](const Array &a, const Array &b, const Array &x,
                             Members members, bool fast) {
                            return checkLstsq(a, b, x, members, fast);
                          })
                    .Default(checkQr);
  exitOnError(check(arrays[0], arrays[1], arrays[2],
                    to_vector(seq(product_of(arrays[0].getBatchShape()))),
                    StringRef(argv[2]) == "fast"));
  return 0;
}
