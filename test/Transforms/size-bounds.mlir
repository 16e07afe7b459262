// RUN: kx-opt %s --kx-plan | FileCheck %s

// The sizes meet four tiles of the table, and the last takes all that is left.
// CHECK-LABEL: @tiles
// CHECK: schedules = [#kx.qr_schedule<tail = #kx.resident<lanes = 4 x 2, {{[^>]*}}registers = 8 x 4>>,
// CHECK-SAME: #kx.qr_schedule<tail = #kx.resident<lanes = 4 x 4, {{[^>]*}}registers = 8 x 4>>,
// CHECK-SAME: #kx.qr_schedule<tail = #kx.resident<lanes = 2 x 8, {{[^>]*}}registers = 12 x 3>>,
// CHECK-SAME: #kx.qr_schedule<tail = #kx.resident<lanes = 4 x 8, {{[^>]*}}registers = 8 x 4>>]
func.func @tiles(%a: memref<?x?xf32>, %tau: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c16 = arith.constant 16 : index
  %c32 = arith.constant 32 : index
  %m = memref.dim %a, %c0 : memref<?x?xf32>
  %n = memref.dim %a, %c1 : memref<?x?xf32>
  %longer = arith.maxsi %m, %n : index
  %large = arith.cmpi sgt, %longer, %c16 : index
  kx.require %large, "too small"
  %small = arith.cmpi sge, %c32, %longer : index
  kx.require %small, "too large"
  kx.qr ins(%a : memref<?x?xf32>) outs(%a, %tau : memref<?x?xf32>, memref<?xf32>)
  return
}

// A check in a branch does not hold for the calls that take another.
// CHECK-LABEL: @in_a_branch
// CHECK: #kx.streamed
func.func @in_a_branch(%a: memref<?x8xf32>, %tau: memref<?xf32>, %checks: i1) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %m = memref.dim %a, %c0 : memref<?x8xf32>
  %small = arith.cmpi sle, %m, %c32 : index
  scf.if %checks {
    kx.require %small, "too large"
  }
  kx.qr ins(%a : memref<?x8xf32>) outs(%a, %tau : memref<?x8xf32>, memref<?xf32>)
  return
}

func.func private @tall()
func.func private @wide()
func.func private @taller()

// The check stays, and so does the branch that m = n may or may not take.
// CHECK-LABEL: @branches
// CHECK: %[[TALL:.*]] = arith.cmpi sge
// CHECK-NEXT: kx.require %[[TALL]]
// CHECK-NEXT: call @tall
// CHECK-NOT: @wide
// CHECK: scf.if
// CHECK-NEXT: call @taller
// CHECK-NOT: @wide
// CHECK: return
func.func @branches(%a: memref<?x?xf32>) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = memref.dim %a, %c0 : memref<?x?xf32>
  %n = memref.dim %a, %c1 : memref<?x?xf32>
  %tall = arith.cmpi sge, %m, %n : index
  kx.require %tall, "wide"
  scf.if %tall {
    func.call @tall() : () -> ()
  } else {
    func.call @wide() : () -> ()
  }
  %taller = arith.cmpi slt, %n, %m : index
  scf.if %taller {
    func.call @taller() : () -> ()
  }
  %wide = arith.cmpi slt, %m, %n : index
  scf.if %wide {
    func.call @wide() : () -> ()
  }
  return
}
