// The host code of a QR is as long for 16384 columns as for 8192.
// RUN: sed s/ORDER/8192/g %s | kx-opt --kx-lower-to-cuda=chip=sm_86 -o %t.large
// RUN: sed s/ORDER/16384/g %s | kx-opt --kx-lower-to-cuda=chip=sm_86 -o %t.larger
// RUN: grep -c llvm.call %t.large > %t.count
// RUN: grep -c llvm.call %t.larger | diff - %t.count
// RUN: FileCheck %s --implicit-check-not=@malloc --implicit-check-not=memcpy < %t.large

// Without ptxas the result holds PTX alone.
// RUN: sed s/ORDER/32/g %s | env PATH=%kx_binary_dir/bin CUDA_HOME=%t.none kx-opt --kx-lower-to-cuda \
// RUN:   | FileCheck %s --check-prefix=PTX --implicit-check-not=7FELF

// CHECK: llvm.func @qr(%{{.*}}: !llvm.ptr, %{{.*}}: !llvm.ptr, %{{.*}}: !llvm.ptr) -> i32
// CHECK: llvm.call @kxLaunch
// CHECK: llvm.call @kxMatmul
// PTX: .target sm_90a

!a = tensor<?xORDERxORDERxf32>
!tau = tensor<?xORDERxf32>

func.func @qr(%a: !a) -> (!a, !tau) {
  %c0 = arith.constant 0 : index
  %batch = tensor.dim %a, %c0 : !a
  %h0 = tensor.empty(%batch) : !a
  %tau0 = tensor.empty(%batch) : !tau
  %h, %tau = kx.qr ins(%a : !a) outs(%h0, %tau0 : !a, !tau) -> !a, !tau
  return %h, %tau : !a, !tau
}
