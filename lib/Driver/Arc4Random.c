/*===- Arc4Random.c - LLVM's one use of glibc 2.36
--------------------------===*\
|*
|* Whatever links LLVM's archives takes this too, and so runs on Ubuntu 22.04.
|*
\*===----------------------------------------------------------------------===*/

#include <stdint.h>
#include <sys/random.h>
#include <time.h>

__attribute__((visibility("hidden"))) uint32_t arc4random(void) {
  uint32_t value = 0;
  return getentropy(&value, sizeof value) == 0 ? value : (uint32_t)clock();
}
