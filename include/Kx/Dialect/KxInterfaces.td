//===- KxInterfaces.td - What passes ask of an op ----------*- tablegen -*-===//

#ifndef KX_DIALECT_KXINTERFACES_TD
#define KX_DIALECT_KXINTERFACES_TD

include "Kx/Dialect/KxBase.td"

class Kx_OpInterface<string name, list<Interface> bases = []>
    : OpInterface<name, bases> {
  let cppNamespace = "::mlir::kx";
}

def Kx_SignatureOpInterface : Kx_OpInterface<"SignatureOpInterface"> {
  let description = "An op whose arrays a signature describes.";
  let methods = [
    StaticInterfaceMethod<"The text of the signature.", "::llvm::StringRef",
                          "getSignature">,
    InterfaceMethod<[{
        The arrays of the signature that the op has operands for. By default these are its
        first operands, in the order of its definition.
      }], "::llvm::SmallVector<::mlir::kx::ArrayOperand>", "getArrays", (ins), "", [{
        ::llvm::SmallVector<ArrayOperand> arrays;
        for (auto [index, spec] : ::llvm::enumerate(
                 parseSignature(ConcreteOp::getSignature(), $_op)))
          if (auto [at, count] = $_op.getODSOperandIndexAndLength(index); count)
            arrays.push_back({spec, &$_op->getOpOperand(at)});
        return arrays;
      }]>
  ];
  let verify = [{
    return verifySignature($_op, ::llvm::cast<ConcreteOp>($_op).getArrays());
  }];
}

def Kx_PublicOpInterface
    : Kx_OpInterface<"PublicOpInterface", [Kx_SignatureOpInterface]> {
  let description = [{
    An op that users write, on tensors or on memrefs. It only reads its inputs,
    and only writes its outputs, which are its destinations.
  }];
  let extraTraitClassDeclaration = [{
    ::mlir::MutableOperandRange getDpsInitsMutable() {
      return detail::getOutputs($_op, $_op.getArrays());
    }
    void getEffects(Effects &effects) { detail::getEffects($_op, effects); }
    ::mlir::Speculation::Speculatability getSpeculatability() {
      return detail::getSpeculatability($_op);
    }
  }];
  let verify = "return detail::verifyTensorsOrMemRefs($_op);";
}

def Kx_StageOpInterface : Kx_OpInterface<"StageOpInterface"> {
  let description = "An op that a `kx.kernel` can run, if it is on memrefs.";
  let methods = [
    InterfaceMethod<"The tile in which it holds a matrix in registers, or null.",
                    "::mlir::kx::ResidentAttr", "getTile", (ins), "",
                    "return {};">,
    InterfaceMethod<"The threads that it needs for one matrix.",
                    "::mlir::kx::Owner", "getTeam", (ins), "", [{
        ResidentAttr tile = $_op.getTile();
        return tile ? tile.getOwner() : Owner::Grid;
      }]>
  ];
}

def Kx_HouseholderOpInterface : Kx_OpInterface<"HouseholderOpInterface"> {
  let description = [{
    An op that finds or uses the reflectors of its first operand, and so takes a
    list of `#kx.qr_schedule`.
  }];
  let methods = [
    InterfaceMethod<"", "::mlir::ArrayAttr", "getSchedulesAttr">,
    InterfaceMethod<"", "void", "setSchedulesAttr",
                    (ins "::mlir::ArrayAttr":$schedules)>,
    InterfaceMethod<"Whether it forms or applies Q.", "bool", "usesQ", (ins), "",
                    "return true;">,
    InterfaceMethod<"The matrices that Q is applied to, or null.",
                    "::mlir::Value", "getSides", (ins), "", "return {};">
  ];
  let verify = [{
    return detail::verifyNotEmpty(
        $_op, ::llvm::cast<ConcreteOp>($_op).getSchedulesAttr());
  }];
}

def Kx_CrewOpInterface : Kx_OpInterface<"CrewOpInterface"> {
  let description = [{
    A stage that is written for a crew, and so takes a list of `#kx.crew`. Its
    first operand has the batch, and the type that it computes in.
  }];
  let methods = [
    InterfaceMethod<"", "::mlir::ArrayAttr", "getSchedulesAttr">,
    InterfaceMethod<"", "void", "setSchedulesAttr",
                    (ins "::mlir::ArrayAttr":$schedules)>,
    InterfaceMethod<"The bytes that its crews work in, or null.",
                    "::mlir::Value", "getRoom">,
    InterfaceMethod<"", "::mlir::MutableOperandRange", "getRoomMutable">
  ];
  let verify = [{
    return detail::verifyNotEmpty(
        $_op, ::llvm::cast<ConcreteOp>($_op).getSchedulesAttr());
  }];
}

// An op that reads a factorization: H, and maybe tau, are its first operands.
def Kx_ReadsFactors : NativeOpTrait<"ReadsFactors"> {
  let cppNamespace = "::mlir::kx";
}

// An op with a signature. Its `details` follow that in the reference.
class Kx_SignedOp<string mnemonic, string signature, list<Trait> traits = []>
    : Kx_Op<mnemonic, traits # [Kx_SignatureOpInterface]> {
  string details = "";
  code members = "";
  let description = "\n    `" # signature # "`\n" # details;
  let extraClassDeclaration = !strconcat(
    "static ::llvm::StringRef getSignature() { return \"", signature, "\"; }",
    members);
}

#endif // KX_DIALECT_KXINTERFACES_TD
