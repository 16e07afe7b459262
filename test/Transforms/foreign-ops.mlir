// A function with no op of Kx's comes through these passes as it was, dead ops and all.
// RUN: kx-opt %s --allow-unregistered-dialect > %t.before
// RUN: kx-opt %s --allow-unregistered-dialect --kx-raise-jax --kx-raise-linalg --kx-combine \
// RUN:   --kx-normalize-operands --kx-decompose --kx-plan --kx-tile-qr --kx-tile-solve \
// RUN:   --kx-expand-stages --kx-tile-matmul --kx-fuse-stages --convert-kx-to-cublaslt \
// RUN:   --convert-kx-to-nvvm --convert-kx-to-loops | diff %t.before -

func.func @host(%x: i32, %t: tensor<?xf32>, %m: memref<?xf32>) -> (i32, index) {
  %c0 = arith.constant 0 : index
  %zero = arith.constant 0 : i32
  %same = arith.addi %x, %zero : i32
  %dead = arith.muli %x, %x : i32
  %negated = arith.negf %t : tensor<?xf32>
  %size = tensor.dim %negated, %c0 : tensor<?xf32>
  %buffer = memref.alloc(%size) : memref<?xf32>
  "host.work"(%m, %buffer) : (memref<?xf32>, memref<?xf32>) -> ()
  return %same, %size : i32, index
}
