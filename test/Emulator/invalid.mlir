// RUN: kx-opt %s --kx-emulate-kernels --split-input-file --verify-diagnostics

gpu.module @m {
  llvm.func @k() attributes {nvvm.kernel} {
    // expected-error @+1 {{'nvvm.read.ptx.sreg.tid.y' op has no model in the emulator}}
    %y = nvvm.read.ptx.sreg.tid.y : i32
    llvm.return
  }
}

// -----

gpu.module @m {
  llvm.func @k(%x: f32) attributes {nvvm.kernel} {
    // expected-error @+1 {{has no model in the emulator for llvm.nvvm.ex2.approx.f}}
    %y = llvm.call_intrinsic "llvm.nvvm.ex2.approx.f"(%x) : (f32) -> f32
    llvm.return
  }
}

// -----

gpu.module @m {
  llvm.func @k() attributes {nvvm.kernel} {
    // expected-error @+1 {{'llvm.inline_asm' op has no model in the emulator}}
    llvm.inline_asm "exit;", "" : () -> ()
    llvm.return
  }
}

// -----

gpu.module @m {
  llvm.func @k(%to: !llvm.ptr<1>, %from: !llvm.ptr<1>, %n: i64) attributes {nvvm.kernel} {
    // expected-error @+1 {{'llvm.intr.memcpy' op has no model in the emulator}}
    "llvm.intr.memcpy"(%to, %from, %n) {isVolatile = false} : (!llvm.ptr<1>, !llvm.ptr<1>, i64) -> ()
    llvm.return
  }
}

// -----

gpu.module @m {
  llvm.func @k(%p: !llvm.ptr, %x: f32) attributes {nvvm.kernel} {
    // expected-error @+1 {{has no model in the emulator for address space 0}}
    llvm.store %x, %p : f32, !llvm.ptr
    llvm.return
  }
}

// -----

gpu.module @m {
  // expected-error @+1 {{whose only global is shared memory of length 0}}
  llvm.mlir.global internal @tile() {addr_space = 3 : i32} : !llvm.array<8 x f32>
}

// -----

gpu.module @m {
  // expected-error @+1 {{the kernel is too large to emulate}}
  llvm.func @k(%p: !llvm.ptr<1>) attributes {nvvm.kernel} {
    %huge = llvm.load %p : !llvm.ptr<1> -> vector<1048576xf32>
    llvm.store %huge, %p : vector<1048576xf32>, !llvm.ptr<1>
    llvm.return
  }
}
