// RUN: kx-opt %s --verify-diagnostics

// The op's pointer types are implied, and nothing here loads their dialect.
// expected-note @+1 {{prior use here}}
func.func @no_pointer(%x: f32) {
  // expected-error @+1 {{expects different type than prior uses: '!llvm.ptr<7>' vs 'f32'}}
  kx.store_async %x, %x, %x : f32
  return
}
