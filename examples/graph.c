/* Captures a compiled least-squares solve in a CUDA graph, and replays it on
 * new data. The capture is the library's first call.
 *
 *   kx compile examples/least_squares.mlir -o libmodel.so
 *   cc examples/graph.c -I. -I$CUDA_HOME/include -L. -lmodel -lcuda -o graph */

#include "model.h"

#include <cuda.h>
#include <stdio.h>
#include <stdlib.h>

enum { kRows = 1000 };

static void check(CUresult result) {
  const char *message = "";
  if (result == CUDA_SUCCESS)
    return;
  cuGetErrorString(result, &message);
  fprintf(stderr, "CUDA: %s\n", message);
  exit(1);
}

static void checkModel(int32_t status) {
  if (status == 0)
    return;
  fprintf(stderr, "%s\n", model_last_error());
  exit(1);
}

static void *allocate(size_t bytes) {
  CUdeviceptr pointer = 0;
  check(cuMemAlloc(&pointer, bytes ? bytes : 1));
  return (void *)pointer;
}

int main(void) {
  CUdevice device;
  CUcontext context;
  CUstream stream;
  check(cuInit(0));
  check(cuDeviceGet(&device, 0));
  check(cuDevicePrimaryCtxRetain(&context, device));
  check(cuCtxSetCurrent(context));
  check(cuStreamCreate(&stream, CU_STREAM_DEFAULT));

  /* One matrix of kRows x 2, and one right-hand side. */
  static double a[kRows][2], b[kRows], x[2];
  int64_t bytes = 0;
  checkModel(model_fit_workspace(1, kRows, 2, 1, kRows, 1, &bytes));
  double *deviceA = allocate(sizeof a), *deviceB = allocate(sizeof b),
         *deviceX = allocate(sizeof x);
  int32_t *info = allocate(sizeof *info);
  void *workspace = allocate(bytes);

  CUgraph graph;
  CUgraphExec replay;
  check(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  checkModel(model_fit(deviceA, deviceB, deviceX, info, 1, kRows, 2, 1, kRows,
                       1, workspace, bytes, stream));
  check(cuStreamEndCapture(stream, &graph));
  check(cuGraphInstantiateWithFlags(&replay, graph, 0));

  for (int slope = 1; slope <= 3; ++slope) {
    for (int i = 0; i < kRows; ++i) {
      a[i][0] = 1;
      a[i][1] = i;
      b[i] = 5 + slope * i;
    }
    check(cuMemcpyHtoD((CUdeviceptr)deviceA, a, sizeof a));
    check(cuMemcpyHtoD((CUdeviceptr)deviceB, b, sizeof b));
    check(cuGraphLaunch(replay, stream));
    check(cuMemcpyDtoH(x, (CUdeviceptr)deviceX, sizeof x));
    printf("y = %.6f + %.6f t\n", x[0], x[1]);
  }
  return 0;
}
