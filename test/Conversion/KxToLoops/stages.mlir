// RUN: kx-opt %s --convert-kx-to-loops | %run_loops | FileCheck %s

// Each way of building and applying the WY form must turn A into its R.

!a = memref<2x150x40xf32>
!tau = memref<2x40xf32>
!t = memref<2x40x40xf32>
!work = memref<2x80x40xf32>

func.func private @printI64(i64)
func.func private @printNewline()

func.func @fill_pseudo_random(%a: !a) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %size = arith.constant 12000 : index
  %seed = arith.constant 1 : i32
  %multiplier = arith.constant 1664525 : i32
  %unit = arith.constant 4.656612873e-10 : f32
  %flat = memref.collapse_shape %a [[0, 1, 2]] : !a into memref<12000xf32>
  scf.for %i = %c0 to %size step %c1 iter_args(%state = %seed) -> i32 {
    %next = arith.muli %state, %multiplier : i32
    %real = arith.sitofp %next : i32 to f32
    %x = arith.mulf %real, %unit : f32
    memref.store %x, %flat[%i] : memref<12000xf32>
    scf.yield %next : i32
  }
  return
}

// Prints how many entries of `d` are within 4e-6 of the upper triangle of `h`,
// whose columns have norms near 7. Then spoils `d` for the next case.
func.func @count_matches(%d: !a, %h: !a) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %m = arith.constant 150 : index
  %n = arith.constant 40 : index
  %size = arith.constant 12000 : index
  %none = arith.constant 0 : i64
  %zero = arith.constant 0.0 : f32
  %tolerance = arith.constant 4.0e-6 : f32
  %count = scf.for %e = %c0 to %size step %c1 iter_args(%sum = %none) -> i64 {
    %j = arith.remui %e, %n : index
    %row = arith.divui %e, %n : index
    %i = arith.remui %row, %m : index
    %b = arith.divui %row, %m : index
    %stored = memref.load %h[%b, %i, %j] : !a
    %upper = arith.cmpi ule, %i, %j : index
    %expected = arith.select %upper, %stored, %zero : f32
    %actual = memref.load %d[%b, %i, %j] : !a
    %difference = arith.subf %actual, %expected : f32
    %error = math.absf %difference : f32
    %close = arith.cmpf ole, %error, %tolerance : f32
    %one = arith.extui %close : i1 to i64
    %next = arith.addi %sum, %one : i64
    scf.yield %next : i64
  }
  call @printI64(%count) : (i64) -> ()
  call @printNewline() : () -> ()
  %nan = arith.constant 0x7FC00000 : f32
  linalg.fill ins(%nan : f32) outs(%d : !a)
  return
}

!h0 = memref<2x150x32xf32, strided<[6000, 40, 1]>>
!h1 = memref<2x118x8xf32, strided<[6000, 40, 1], offset: 1312>>
!tau0 = memref<2x32xf32, strided<[40, 1]>>
!tau1 = memref<2x8xf32, strided<[40, 1], offset: 32>>
!vs = memref<2x2x12288xf16>
!v0 = memref<2x1x12288xf16, strided<[24576, 12288, 1]>>
!v1 = memref<2x1x12288xf16, strided<[24576, 12288, 1], offset: 12288>>
!ts = memref<2x2x2048xf16>
!t0 = memref<2x1x2048xf16, strided<[4096, 2048, 1]>>
!t1 = memref<2x1x2048xf16, strided<[4096, 2048, 1], offset: 2048>>

// Two blocks, the second of only 8 reflectors. The NaNs show that the padding
// is written.
func.func @apply_split(%a: !a, %h: !a, %tau: !tau, %d: !a) {
  %nan = arith.constant 0x7E00 : f16
  %v = memref.alloca() : !vs
  %t = memref.alloca() : !ts
  linalg.fill ins(%nan : f16) outs(%v : !vs)
  linalg.fill ins(%nan : f16) outs(%t : !ts)
  %h0 = memref.subview %h[0, 0, 0] [2, 150, 32] [1, 1, 1] : !a to !h0
  %h1 = memref.subview %h[0, 32, 32] [2, 118, 8] [1, 1, 1] : !a to !h1
  %tau0 = memref.subview %tau[0, 0] [2, 32] [1, 1] : !tau to !tau0
  %tau1 = memref.subview %tau[0, 32] [2, 8] [1, 1] : !tau to !tau1
  %v0 = memref.subview %v[0, 0, 0] [2, 1, 12288] [1, 1, 1] : !vs to !v0
  %v1 = memref.subview %v[0, 1, 0] [2, 1, 12288] [1, 1, 1] : !vs to !v1
  %t0 = memref.subview %t[0, 0, 0] [2, 1, 2048] [1, 1, 1] : !ts to !t0
  %t1 = memref.subview %t[0, 1, 0] [2, 1, 2048] [1, 1, 1] : !ts to !t1
  kx.overlap {
    kx.build_wy ins(%h0, %tau0 : !h0, !tau0) outs(%v0, %t0 : !v0, !t0)
  } and {
    kx.build_wy ins(%h1, %tau1 : !h1, !tau1) outs(%v1, %t1 : !v1, !t1)
  }
  kx.apply_wy ins(%v, %t, %a : !vs, !ts, !a) outs(%d : !a)
  return
}

func.func @main() {
  %a = memref.alloca() : !a
  %h = memref.alloca() : !a
  %v = memref.alloca() : !a
  %d = memref.alloca() : !a
  %tau = memref.alloca() : !tau
  %t = memref.alloca() : !t
  %work = memref.alloca() : !work
  call @fill_pseudo_random(%a) : (!a) -> ()

  // CHECK: {{^}}12000{{$}}
  kx.kernel <block> {
    kx.panel_qr ins(%a : !a) outs(%h, %tau : !a, !tau)
    kx.build_wy ins(%h, %tau : !a, !tau) outs(%v, %t : !a, !t)
  }
  kx.apply_wy ins(%v, %t, %a : !a, !t, !a) outs(%d : !a) work(%work : !work)
  call @count_matches(%d, %h) : (!a, !a) -> ()

  // The expanded form of kx.build_wy, and an update in place.
  // CHECK-NEXT: {{^}}12000{{$}}
  memref.copy %d, %v : !a to !a
  kx.unpack_v ins(%h : !a) outs(%v : !a)
  kx.matmul ins(%v, %v : !a, !a) outs(%t : !t) {transpose_a}
  kx.build_t ins(%tau : !tau) outs(%t : !t)
  memref.copy %a, %d : !a to !a
  kx.apply_wy ins(%v, %t, %d : !a, !t, !a) outs(%d : !a) work(%work : !work)
  call @count_matches(%d, %h) : (!a, !a) -> ()

  // CHECK-NEXT: {{^}}12000{{$}}
  call @apply_split(%a, %h, %tau, %d) : (!a, !a, !tau, !a) -> ()
  call @count_matches(%d, %h) : (!a, !a) -> ()
  return
}
