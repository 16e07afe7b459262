// RUN: kx-opt %s --kx-pack-workspace --canonicalize --allow-unregistered-dialect \
// RUN:   | FileCheck %s --implicit-check-not=memref.alloc \
// RUN:     --implicit-check-not=memref.dealloc

// CHECK-LABEL: @no_temporaries
// CHECK-NEXT: return
func.func @no_temporaries() {
  return
}

// CHECK-LABEL: @aligned
// CHECK: %[[W:.*]] = kx.workspace %c768
// CHECK: memref.view %[[W]][%c0][] {{.*}} to memref<65xf32>
// CHECK: memref.view %[[W]][%c512][] {{.*}} to memref<3xf16>
func.func @aligned() {
  %a = memref.alloc() : memref<65xf32>
  %b = memref.alloc() : memref<3xf16>
  "test.use"(%a, %b) : (memref<65xf32>, memref<3xf16>) -> ()
  memref.dealloc %a : memref<65xf32>
  memref.dealloc %b : memref<3xf16>
  return
}

!m = memref<64xf32>

// The third buffer takes the place of the first.
// CHECK-LABEL: @chain
// CHECK: kx.workspace %c512
// CHECK: %[[A:.*]] = memref.view %{{.*}}[%c0]
// CHECK: %[[B:.*]] = memref.view %{{.*}}[%c256]
// CHECK: %[[C:.*]] = memref.view %{{.*}}[%c0]
// CHECK: "test.use"(%[[A]], %[[B]])
// CHECK: "test.use"(%[[B]], %[[C]])
func.func @chain() {
  %a = memref.alloc() : !m
  %b = memref.alloc() : !m
  %c = memref.alloc() : !m
  "test.use"(%a, %b) : (!m, !m) -> ()
  "test.use"(%b, %c) : (!m, !m) -> ()
  return
}

// CHECK-LABEL: @live_through_an_alias
// CHECK: kx.workspace %c512
func.func @live_through_an_alias(%other: !m) {
  %condition = "test.condition"() : () -> i1
  %either = scf.if %condition -> !m {
    %a = memref.alloc() : !m
    scf.yield %a : !m
  } else {
    scf.yield %other : !m
  }
  %view = memref.subview %either[0] [8] [1] : !m to memref<8xf32, strided<[1]>>
  %b = memref.alloc() : !m
  "test.use"(%b) : (!m) -> ()
  "test.use"(%view) : (memref<8xf32, strided<[1]>>) -> ()
  return
}

// %a is read again in the next iteration.
// CHECK-LABEL: @live_through_a_loop
// CHECK: kx.workspace %c512
// CHECK-COUNT-2: memref.view
// CHECK: scf.for
func.func @live_through_a_loop(%begin: index, %end: index, %step: index) {
  %a = memref.alloc() : !m
  scf.for %i = %begin to %end step %step {
    "test.use"(%a) : (!m) -> ()
    %b = memref.alloc() : !m
    "test.use"(%b) : (!m) -> ()
    memref.dealloc %b : !m
  }
  return
}

// A condition on data leaves both branches possible: the larger one counts.
// CHECK-LABEL: @branches_share
// CHECK: kx.workspace %c1024
func.func @branches_share() {
  %condition = "test.condition"() : () -> i1
  scf.if %condition {
    %a = memref.alloc() : !m
    %b = memref.alloc() : !m
    "test.use"(%a, %b) : (!m, !m) -> ()
  } else {
    %c = memref.alloc() : memref<256xf32>
    "test.use"(%c) : (memref<256xf32>) -> ()
  }
  return
}

// CHECK-LABEL: @branch_on_a_size
// CHECK: %[[N:.*]] = memref.dim %arg0
// CHECK: %[[BYTES:.*]] = arith.muli %[[N]], %c8
// CHECK: %[[UNITS:.*]] = arith.ceildivsi %[[BYTES]], %c256
// CHECK: %[[ROUNDED:.*]] = arith.muli %[[UNITS]], %c256
// CHECK: %[[TOTAL:.*]] = arith.select %{{.*}}, %[[ROUNDED]], %c0
// CHECK: %[[W:.*]] = kx.workspace %[[TOTAL]]
// CHECK: memref.view %[[W]][%c0][%[[N]]]
// CHECK: scf.if
func.func @branch_on_a_size(%x: memref<?xf32>) {
  %c0 = arith.constant 0 : index
  %c32 = arith.constant 32 : index
  %n = memref.dim %x, %c0 : memref<?xf32>
  %large = arith.cmpi sgt, %n, %c32 : index
  scf.if %large {
    %view = memref.reinterpret_cast %x to offset: [0], sizes: [1, %n], strides: [0, 1]
        : memref<?xf32> to memref<1x?xf32, strided<[0, 1]>>
    %c1 = arith.constant 1 : index
    %size = memref.dim %view, %c1 : memref<1x?xf32, strided<[0, 1]>>
    %a = memref.alloc(%size) : memref<?xf64>
    "test.use"(%a) : (memref<?xf64>) -> ()
  }
  return
}

// Only a part of the condition is known before the loop, but that may rule it out.
// CHECK-LABEL: @branch_on_a_size_and_a_counter
// CHECK: %[[SMALL:.*]] = arith.cmpi sle, %arg0, %c32
// CHECK: %[[TOTAL:.*]] = arith.select %[[SMALL]], %c512, %c0
// CHECK: kx.workspace %[[TOTAL]]
func.func @branch_on_a_size_and_a_counter(%n: index) {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c32 = arith.constant 32 : index
  scf.for %i = %c0 to %n step %c1 {
    %small = arith.cmpi sle, %n, %c32 : index
    %late = arith.cmpi sgt, %i, %c1 : index
    %both = arith.andi %small, %late : i1
    scf.if %both {
      %a = memref.alloc() : memref<128xf32>
      "test.use"(%a) : (memref<128xf32>) -> ()
    } else {
      "test.other"() : () -> ()
    }
  }
  return
}

// That both do not hold says nothing of either.
// CHECK-LABEL: @neither_part_is_decided
// CHECK: kx.workspace %c512
func.func @neither_part_is_decided(%n: index) {
  %c32 = arith.constant 32 : index
  %small = arith.cmpi sle, %n, %c32 : index
  %other = "test.condition"() : () -> i1
  %both = arith.andi %small, %other : i1
  scf.if %both {
    "test.other"() : () -> ()
  } else {
    %a = memref.alloc() : memref<128xf32>
    "test.use"(%a) : (memref<128xf32>) -> ()
  }
  return
}

// CHECK-LABEL: @a_branch_limits_a_size
// CHECK: kx.workspace %c1024
func.func @a_branch_limits_a_size() {
  %c256 = arith.constant 256 : index
  %n = "test.size"() : () -> index
  %large = arith.cmpi sgt, %n, %c256 : index
  scf.if %large {
    "test.other"() : () -> ()
  } else {
    %a = memref.alloc(%n) : memref<?xf32>
    "test.use"(%a) : (memref<?xf32>) -> ()
  }
  return
}

// CHECK-LABEL: @dynamic_sizes
// CHECK: %[[W:.*]] = kx.workspace
// CHECK: memref.view %[[W]][%c0][%arg0]
// CHECK: memref.view %[[W]][%{{[0-9]+}}][%arg1]
// CHECK: memref.view %[[W]][%c0][%arg1]
func.func @dynamic_sizes(%m: index, %n: index) {
  %a = memref.alloc(%m) : memref<?xf32>
  %b = memref.alloc(%n) : memref<?xf32>
  "test.use"(%a, %b) : (memref<?xf32>, memref<?xf32>) -> ()
  %c = memref.alloc(%n) : memref<?xf32>
  "test.use"(%c) : (memref<?xf32>) -> ()
  return
}

// %flags comes to life after %a. Above it, it would keep %b out of its place.
// CHECK-LABEL: @longest_lived_is_lowest
// CHECK: %[[W:.*]] = kx.workspace
// CHECK: memref.view %[[W]][%c0][] {{.*}} to memref<4xi32>
// CHECK: memref.view %[[W]][%c256][%arg0]
// CHECK: memref.view %[[W]][%c256][%arg1]
func.func @longest_lived_is_lowest(%m: index, %n: index) {
  %flags = memref.alloc() : memref<4xi32>
  %a = memref.alloc(%m) : memref<?xf32>
  "test.use"(%a) : (memref<?xf32>) -> ()
  "test.use"(%a, %flags) : (memref<?xf32>, memref<4xi32>) -> ()
  %b = memref.alloc(%n) : memref<?xf32>
  "test.use"(%b, %flags) : (memref<?xf32>, memref<4xi32>) -> ()
  return
}

// Regions that run at the same time share no bytes, wherever those are allocated.
// CHECK-LABEL: @overlapped
// CHECK: kx.workspace %c2048
func.func @overlapped(%x: f32) {
  %outside = memref.alloc() : memref<256xf32>
  kx.overlap equal {
    linalg.fill ins(%x : f32) outs(%outside : memref<256xf32>)
  } and {
    %inside = memref.alloc() : memref<256xf32>
    linalg.fill ins(%x : f32) outs(%inside : memref<256xf32>)
  }
  return
}
