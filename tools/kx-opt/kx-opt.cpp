//===- kx-opt.cpp - Runs Kx's passes on an MLIR file ----------------------===//

#include "Kx/InitAll.h"

#include "mlir/IR/DialectRegistry.h"
#include "mlir/Tools/mlir-opt/MlirOptMain.h"
#include "mlir/Transforms/Passes.h"

int main(int argc, char **argv) {
  mlir::registerCanonicalizerPass();
  mlir::registerCSEPass();

  mlir::DialectRegistry registry;
  mlir::kx::registerKx(registry);
  return mlir::asMainReturnCode(
      mlir::MlirOptMain(argc, argv, "Kx optimizer driver\n", registry));
}
