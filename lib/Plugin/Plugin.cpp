//===- Plugin.cpp - Kx inside a stock mlir-opt ----------------------------===//

#include "Kx/InitAll.h"

#include "mlir/Tools/Plugins/DialectPlugin.h"
#include "mlir/Tools/Plugins/PassPlugin.h"

using namespace mlir;

extern "C" DialectPluginLibraryInfo mlirGetDialectPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Kx", KX_VERSION,
          [](DialectRegistry *registry) { kx::registerKx(*registry); }};
}

extern "C" PassPluginLibraryInfo mlirGetPassPluginInfo() {
  return {MLIR_PLUGIN_API_VERSION, "Kx", KX_VERSION, kx::registerKxPasses};
}
