/* Calls the function that the compiler in this folder made of model.mlir. */

#include "Kx/Runtime/Runtime.h"

#include <stdio.h>

KxStatus basis(KxContext *, const KxBuffer *, const KxBuffer *);
/* NOLINTNEXTLINE(readability-identifier-naming): the ABI's name. */
KxStatus basis_query(KxContext *, const KxBuffer *, KxBuffer *, int64_t *);

int main(void) {
  float a[4][2] = {{1, 3}, {1, 1}, {1, 3}, {1, 1}}, q[4][2];
  KxBuffer input = {
      .type = KX_F32, .rank = 2, .sizes = {4, 2}, .strides = {2, 1}};
  KxBuffer output = {0};
  KxContext context;
  kxInitContext(&context, DEVICE);

  KxStatus failed =
      basis_query(&context, &input, &output, &context.workspaceBytes) ||
      kxAllocate(&context, context.workspaceBytes, &context.workspace) ||
      kxAllocate(&context, sizeof a, &input.data) ||
      kxAllocate(&context, sizeof q, &output.data) ||
      kxUpload(&context, input.data, a, sizeof a) ||
      basis(&context, &input, &output) ||
      kxDownload(&context, q, output.data, sizeof q);
  if (failed)
    fprintf(stderr, "%s\n", context.message);
  for (int i = 0; i < 4 && !failed; ++i)
    printf("%6.3f %6.3f\n", q[i][0], q[i][1]);

  kxFree(&context, output.data);
  kxFree(&context, input.data);
  kxFree(&context, context.workspace);
  return failed;
}
