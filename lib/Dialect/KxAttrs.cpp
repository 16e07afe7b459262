//===- KxAttrs.cpp - Schedules: their capacities and verifiers ------------===//

#include "Kx/Dialect/Fusion.h"
#include "Kx/Dialect/Kx.h"

#include "mlir/IR/Builders.h"
#include "mlir/IR/DialectImplementation.h"
#include "llvm/ADT/StringExtras.h"
#include "llvm/ADT/TypeSwitch.h"

using namespace mlir;
using namespace mlir::kx;

#include "Kx/Dialect/KxAttrInterfaces.cpp.inc"
#include "Kx/Dialect/KxEnums.cpp.inc"

#define GET_ATTRDEF_CLASSES
#include "Kx/Dialect/KxAttrs.cpp.inc"

void KxDialect::registerAttributes() {
  addAttributes<
#define GET_ATTRDEF_LIST
#include "Kx/Dialect/KxAttrs.cpp.inc"
      >();
}

using EmitErrorFn = function_ref<InFlightDiagnostic()>;

static LogicalResult verifyRange(EmitErrorFn emitError, StringRef name,
                                 int64_t value, int64_t low, int64_t high) {
  if (value < low || value > high)
    return emitError() << name << " must be from " << low << " to " << high
                       << ", but is " << value;
  return success();
}

static LogicalResult verifyOneOf(EmitErrorFn emitError, StringRef name,
                                 int value, ArrayRef<int> allowed) {
  if (!llvm::is_contained(allowed, value))
    return emitError() << name << " must be one of " << allowed << ", but is "
                       << value;
  return success();
}

//===----------------------------------------------------------------------===//
// Panels
//===----------------------------------------------------------------------===//

static LogicalResult verifyGram(EmitErrorFn emitError, int columns, int warps) {
  if (columns != kGramColumns || warps != kGramWarps)
    return emitError() << "gram needs " << kGramColumns << " columns and "
                       << kGramWarps << " warps along the rows, but has "
                       << columns << " and " << warps;
  return success();
}

LogicalResult ResidentAttr::verify(EmitErrorFn emitError, int rowLanes,
                                   int columnLanes, int rowWarps,
                                   int columnWarps, int rowRegisters,
                                   int columnRegisters, int blocks, bool gram) {
  static constexpr int kLanes[] = {1, 2, 4, 8, 16, 32};
  if (failed(verifyOneOf(emitError, "row lanes", rowLanes, kLanes)) ||
      failed(verifyOneOf(emitError, "column lanes", columnLanes, kLanes)) ||
      failed(verifyRange(emitError, "row warps", rowWarps, 1, 32)) ||
      failed(verifyRange(emitError, "column warps", columnWarps, 1, 32)) ||
      failed(verifyRange(emitError, "row registers", rowRegisters, 1, 64)) ||
      failed(
          verifyRange(emitError, "column registers", columnRegisters, 1, 32)) ||
      failed(verifyRange(emitError, "blocks", blocks, 1, 16)))
    return failure();

  if (gram &&
      failed(verifyGram(emitError, columnLanes * columnRegisters, rowWarps)))
    return failure();

  int lanes = rowLanes * columnLanes;
  bool splitsRows = rowWarps * blocks > 1;
  if (lanes > 32 || (lanes < 32 && (splitsRows || columnWarps > 1)))
    return emitError() << "lanes must number 32, or fewer in a single warp, "
                       << "but number " << lanes;
  if (!splitsRows)
    return success();
  if (columnWarps > 1)
    return emitError() << "warps must split the rows or the columns, not both";
  // The sums across warps give one column to each lane, and the diagonal stays
  // in the first warp.
  if (columnRegisters > rowLanes || !llvm::isPowerOf2_32(columnRegisters))
    return emitError() << "with rows split among warps, the column registers "
                       << "must be a power of two up to the " << rowLanes
                       << " row lanes, but are " << columnRegisters;
  if (rowLanes * rowRegisters < columnLanes * columnRegisters)
    return emitError() << "with rows split among warps, a warp needs as many "
                       << "rows as the " << columnLanes * columnRegisters
                       << " columns, but has " << rowLanes * rowRegisters;
  return success();
}

Owner ResidentAttr::getOwner() const {
  if (getBlocks() > 1)
    return Owner::Cluster;
  if (getRowWarps() * getColumnWarps() > 1)
    return Owner::Block;
  return getRowLanes() * getColumnLanes() < 32 ? Owner::Lanes : Owner::Warp;
}

LogicalResult StreamedAttr::verify(EmitErrorFn emitError, int columns,
                                   int warps, int blocks, bool gram,
                                   int panels) {
  if (panels > 1 && !gram)
    return emitError() << "panels needs gram";
  return success(
      succeeded(verifyRange(emitError, "panels", panels, 1, 4)) &&
      succeeded(verifyOneOf(emitError, "columns", columns, {4, 8, 16, 32})) &&
      succeeded(verifyRange(emitError, "warps", warps, 1, 32)) &&
      succeeded(verifyRange(emitError, "blocks", blocks, 1, 1024)) &&
      (!gram || succeeded(verifyGram(emitError, columns, warps))));
}

LogicalResult WideGramAttr::verify(EmitErrorFn emitError, int columns,
                                   int blocks) {
  return success(
      succeeded(verifyOneOf(emitError, "columns", columns,
                            {8, 16, 32, 48, 64, 80, 96, 112, 128})) &&
      succeeded(verifyRange(emitError, "blocks", blocks, 1, 256)));
}

LogicalResult HalvesAttr::verify(EmitErrorFn emitError, int blocks) {
  return verifyRange(emitError, "blocks", blocks, 1, 256);
}

LogicalResult ColumnTileAttr::verify(EmitErrorFn emitError, int lanes,
                                     int warps, int rowRegisters,
                                     int columnRegisters, int blocks) {
  return success(
      succeeded(verifyOneOf(emitError, "lanes", lanes, {4, 8, 16, 32})) &&
      succeeded(verifyOneOf(emitError, "warps", warps, {1, 2, 4, 8})) &&
      succeeded(verifyOneOf(emitError, "the registers' rows", rowRegisters,
                            {4, 8, 16, 32, 64})) &&
      succeeded(verifyRange(emitError, "the registers' columns",
                            columnRegisters, 1, 4)) &&
      succeeded(verifyRange(emitError, "blocks", blocks, 1, 255)));
}

LogicalResult CrewAttr::verify(EmitErrorFn emitError, int warps, int shared,
                               int blocks) {
  if (!shared == !blocks)
    return emitError() << "a crew takes either shared or blocks";
  return success(
      succeeded(verifyRange(emitError, "warps", warps, 1, 16)) &&
      succeeded(verifyRange(emitError, "shared", shared, 0, 1 << 20)) &&
      succeeded(verifyRange(emitError, "blocks", blocks, 0, 1024)));
}

LogicalResult SharedColumnsAttr::verify(EmitErrorFn emitError, int warps,
                                        int shared, int blocks, int steps,
                                        int runs, int cluster, int registers) {
  if (!steps && blocks > 1 && cluster > 1)
    return emitError() << "without steps, it takes either blocks or a cluster";
  return success(
      succeeded(verifyRange(emitError, "warps", warps, 1,
                            registers && !steps ? kWarpsWithRegisters : 16)) &&
      succeeded(verifyRange(emitError, "cluster", cluster, 1, 16)) &&
      succeeded(verifyOneOf(emitError, "registers", registers,
                            {0, 32, 64, 96, 128, 160})) &&
      succeeded(verifyRange(emitError, "shared", shared, 1024, 1 << 20)) &&
      succeeded(verifyRange(emitError, "blocks", blocks, 1, 1024)) &&
      succeeded(verifyRange(emitError, "steps", steps, 0, 256)) &&
      succeeded(verifyOneOf(emitError, "runs", runs, {2, 4})));
}

//===----------------------------------------------------------------------===//
// Updates
//===----------------------------------------------------------------------===//

Attribute FusedUpdateAttr::parse(AsmParser &parser, Type) {
  SMLoc start = parser.getCurrentLocation();
  std::optional<Instruction> instruction;
  llvm::StringMap<int> numbers{{"columns", 0}, {"rows", 0},   {"warps", 0},
                               {"blocks", 1},  {"strips", 1}, {"products", 3}};
  auto parseField = [&]() -> ParseResult {
    StringRef name;
    if (parser.parseKeyword(&name) || parser.parseEqual())
      return failure();
    if (numbers.contains(name))
      return parser.parseInteger(numbers[name]);
    if (name != "instruction")
      return parser.emitError(start) << "has no parameter '" << name << "'";
    instruction = FieldParser<Instruction>::parse(parser);
    return success(instruction.has_value());
  };
  if (parser.parseCommaSeparatedList(AsmParser::Delimiter::LessGreater,
                                     parseField))
    return {};
  int columns = numbers["columns"];
  if (!instruction)
    instruction = columns == getStripColumns(Instruction::Wgmma)
                      ? Instruction::Wgmma
                      : Instruction::Mma;
  return parser.getChecked<FusedUpdateAttr>(
      start, parser.getContext(), *instruction,
      columns ? columns : getStripColumns(*instruction), numbers["rows"],
      numbers["warps"], numbers["blocks"], numbers["strips"],
      numbers["products"]);
}

void FusedUpdateAttr::print(AsmPrinter &printer) const {
  printer << "<instruction = " << stringifyInstruction(getInstruction())
          << ", columns = " << getColumns() << ", rows = " << getRows()
          << ", warps = " << getWarps();
  if (getInstruction() != Instruction::Mma || getBlocks() > 1)
    printer << ", blocks = " << getBlocks();
  if (usesWarpgroups())
    printer << ", strips = " << getStrips();
  if (getWyForm() == WyForm::Split)
    printer << ", products = " << getProducts();
  printer << ">";
}

int FusedUpdateAttr::getSharedBytes() const {
  if (getWyForm() == WyForm::Stacked) {
    // Each warp's rows of V and its part of W. Then what arrives from a
    // cluster's other blocks.
    int sums = getColumns() * kSplitWidth * 8;
    return getWarps() * (getRows() * kSplitWidth * 8 + sums) +
           (getBlocks() == 1 ? 0 : sums + getBlocks() * 128);
  }
  // T, and for each group of warps its rows of V and its part of W.
  int sums = getColumns() * kSplitWidth * 4;
  int bytes = 2 * kSplitTile + getGroups() * (2 * kSplitRow * getRows() + sums);
  // Y. In a cluster also W and the columns' maxima: the block's, and what
  // arrives.
  if (!usesWarpgroups())
    return bytes + sums +
           (getBlocks() == 1 ? 0 : 2 * sums + getBlocks() * (128 + 128) + 32);
  // The next strip, the columns' maxima and the mailboxes. Then what arrives
  // from a cluster's other blocks.
  bytes += getGroups() * (getRows() + 1) * getColumns() * 4 + 128;
  return getBlocks() == 1 ? bytes : bytes + sums + getBlocks() * (256 + 128);
}

LogicalResult FusedUpdateAttr::verify(EmitErrorFn emitError,
                                      Instruction instruction, int columns,
                                      int rows, int warps, int blocks,
                                      int strips, int products) {
  if (failed(verifyOneOf(emitError, "columns", columns, {32, 64})) ||
      failed(verifyRange(emitError, "warps", warps, 1, 16)) ||
      failed(verifyRange(emitError, "blocks", blocks, 1, 16)) ||
      failed(verifyOneOf(emitError, "products", products, {1, 3})))
    return failure();
  if (columns != getStripColumns(instruction))
    return emitError() << stringifyInstruction(instruction) << " takes "
                       << getStripColumns(instruction) << " columns, not "
                       << columns;
  if (instruction == Instruction::Dmma) {
    if (strips != 1 || products != 3)
      return emitError() << "dmma takes neither strips nor products";
    return success(
        succeeded(verifyOneOf(emitError, "rows", rows, {16, 32, 48, 64})) &&
        succeeded(verifyOneOf(emitError, "warps", warps, {4, 8})));
  }
  if (instruction == Instruction::Mma && strips != 1)
    return emitError() << "strips need wgmma";
  if (instruction == Instruction::Mma)
    return success(
        succeeded(verifyOneOf(emitError, "rows", rows, {32, 64, 96, 128})) &&
        (blocks == 1 || succeeded(verifyOneOf(emitError, "a cluster's warps",
                                              warps, {4, 8}))));
  return success(
      succeeded(verifyOneOf(emitError, "rows", rows, {64, 128, 192, 256})) &&
      succeeded(verifyOneOf(emitError, "warps", warps, {4, 8})) &&
      succeeded(verifyRange(emitError, "strips", strips, 1, 1024)));
}

LogicalResult ThreadGemmAttr::verify(EmitErrorFn emitError, int columns,
                                     int depth) {
  return success(
      succeeded(verifyOneOf(emitError, "columns", columns, {2, 4, 8})) &&
      succeeded(verifyRange(emitError, "depth", depth, 1, 16)));
}

LogicalResult GemmAttr::verify(EmitErrorFn emitError, int tileM, int tileN,
                               int tileK, int warpsM, int warpsN, int stages,
                               int blocks) {
  static constexpr int kTiles[] = {16, 32, 64, 128, 256};
  if (failed(verifyOneOf(emitError, "tile m", tileM, kTiles)) ||
      failed(verifyOneOf(emitError, "tile n", tileN, kTiles)) ||
      failed(verifyOneOf(emitError, "tile k", tileK, {16, 32, 64})) ||
      failed(verifyOneOf(emitError, "warps m", warpsM, {1, 2, 4})) ||
      failed(verifyOneOf(emitError, "warps n", warpsN, {1, 2, 4})) ||
      failed(verifyRange(emitError, "stages", stages, 2, 8)) ||
      failed(verifyRange(emitError, "blocks", blocks, 0, 1024)))
    return failure();
  if (tileM < 16 * warpsM || tileN < 16 * warpsN)
    return emitError() << "each warp needs 16 x 16 of the tile, but has "
                       << tileM / warpsM << " x " << tileN / warpsN;
  return success();
}

LogicalResult WarpgroupGemmAttr::verify(EmitErrorFn emitError, int tileM,
                                        int tileN, int groups, int stages,
                                        int cluster, bool alternate, int blocks,
                                        int minTiles, bool splitInside) {
  if (failed(verifyOneOf(emitError, "tile m", tileM, {64, 128, 256})) ||
      failed(verifyOneOf(emitError, "tile n", tileN, {64, 128, 192, 256})) ||
      failed(verifyRange(emitError, "groups", groups, 1, 2)) ||
      failed(verifyRange(emitError, "stages", stages, 2, 16)) ||
      failed(verifyRange(emitError, "cluster", cluster, 1, 2)) ||
      failed(verifyRange(emitError, "blocks", blocks, 0, 1024)) ||
      failed(verifyRange(emitError, "min_tiles", minTiles, 0, INT_MAX)))
    return failure();
  if (blocks % cluster != 0)
    return emitError() << "blocks must be whole clusters, but is " << blocks;
  if (splitInside && cluster != 1)
    return emitError() << "split_inside takes no cluster";
  if (alternate && groups == 1)
    return emitError() << "alternate needs 2 groups";
  if (!alternate && tileM < 64 * groups)
    return emitError() << "each group needs 64 rows of the tile, but has "
                       << tileM / groups;
  if (tileN % (64 * cluster) != 0)
    return emitError() << "each block of a cluster fetches a multiple of 64 "
                       << "columns, but has " << tileN / cluster;
  return success();
}

LogicalResult AlgorithmAttr::verify(EmitErrorFn emitError, StringRef,
                                    StringRef bytes) {
  if (bytes.size() != 128 || !llvm::all_of(bytes, llvm::isHexDigit))
    return emitError() << "bytes must be 128 hexadecimal digits, but is '"
                       << bytes << "'";
  return success();
}

//===----------------------------------------------------------------------===//
// QrScheduleAttr
//===----------------------------------------------------------------------===//

LogicalResult BudgetAttr::verify(EmitErrorFn emitError, int64_t bytes) {
  return verifyRange(emitError, "bytes", bytes, 0, int64_t{1} << 60);
}

static int getPanelWidth(Attribute panel) {
  if (auto resident = dyn_cast<ResidentAttr>(panel))
    return resident.getMaxColumns();
  return cast<StreamedAttr>(panel).getMaxColumns();
}

LogicalResult QrScheduleAttr::verify(
    EmitErrorFn emitError, Attribute panel, int outer, FusedUpdateAttr update,
    FusedUpdateAttr narrowUpdate, bool lookAhead, ResidentAttr tail,
    int64_t maxBatch, FusedUpdateAttr qUpdate, int qOuter, bool wide,
    BudgetAttr, WideGramAttr gram, int farColumns, HalvesAttr halves,
    bool twoStreams, int64_t farEntries, QrScheduleAttr rest) {
  if (maxBatch < 0)
    return emitError() << "max_batch must be positive, but is " << maxBatch;
  if (!update && (narrowUpdate || qUpdate || qOuter))
    return emitError() << "narrow_update, q_update and q_outer need an update";
  if (farColumns < 0 || (farColumns && !update && !halves))
    return emitError()
           << "far_columns must be positive, and needs an update or halves";
  if ((halves || farEntries) && !farColumns)
    return emitError() << "halves and far_entries need far_columns";
  if (twoStreams && (!update || lookAhead || gram || farColumns))
    return emitError() << "two_streams needs an update, and no look_ahead, "
                       << "gram or far_columns";
  if (lookAhead && !update && !gram)
    return emitError() << "look_ahead needs an update or a gram";
  if (qOuter < 0 || qOuter % kSplitWidth != 0)
    return emitError() << "q_outer must be a multiple of " << kSplitWidth
                       << ", but is " << qOuter;
  if (rest && (!panel || !rest.getUpdate()))
    return emitError() << "rest needs a panel, and an update of its own";
  if (rest && (rest.getMaxBatch() || rest.getTwoStreams() || rest.getGram() ||
               rest.getBudget() || rest.getQUpdate() || rest.getQOuter()))
    return emitError() << "rest takes no max_batch, two_streams, gram, budget, "
                       << "q_update or q_outer";
  if (!panel) {
    if (!tail)
      return emitError() << "a schedule needs a panel or a tail";
    if (outer || update || gram || halves)
      return emitError() << "outer, update, gram and halves need a panel";
    return success();
  }
  if (wide && !tail)
    return emitError() << "wide needs a tail";
  if (!isa<ResidentAttr, StreamedAttr>(panel))
    return emitError() << "panel must be #kx.resident or #kx.streamed, but is "
                       << panel;

  int inner = getPanelWidth(panel);
  if (outer <= 0 || outer % inner != 0)
    return emitError() << "outer must be a positive multiple of the panel's "
                       << inner << " columns, but is " << outer;
  if (!update)
    return success();
  for (FusedUpdateAttr other : {narrowUpdate, qUpdate})
    if (other && other.getWyForm() != update.getWyForm())
      return emitError() << "the updates must all be dmma, or none of them";
  if (!canBuildWy(panel, update.getWyForm()))
    return emitError() << "update needs a resident panel of 4 x 8 lanes and "
                       << "4 column registers, but has " << panel;
  return success();
}

QrScheduleAttr QrScheduleAttr::get(MLIRContext *context, const Fields &fields) {
  return get(context, fields.panel, fields.outer, fields.update,
             fields.narrowUpdate, fields.lookAhead, fields.tail,
             fields.maxBatch, fields.qUpdate, fields.qOuter, fields.wide,
             fields.budget, fields.gram, fields.farColumns, fields.halves,
             fields.twoStreams, fields.farEntries, fields.rest);
}

QrScheduleAttr::Fields QrScheduleAttr::getFields() const {
  return {getPanel(),      getOuter(),  getUpdate(),     getNarrowUpdate(),
          getLookAhead(),  getTail(),   getMaxBatch(),   getQUpdate(),
          getQOuter(),     getWide(),   getBudget(),     getGram(),
          getFarColumns(), getHalves(), getTwoStreams(), getFarEntries(),
          getRest()};
}

int QrScheduleAttr::getInner() const { return getPanelWidth(getPanel()); }

std::optional<int64_t> QrScheduleAttr::getMaxRows() const {
  if (isWideTile())
    return std::min(getTail().getMaxRows(), getTail().getMaxColumns());
  if (!getPanel())
    return getTail().getMaxRows();
  auto resident = dyn_cast<ResidentAttr>(getPanel());
  if (!resident)
    return std::nullopt;
  int rows = resident.getMaxRows();
  for (FusedUpdateAttr update : {getUpdate(), getNarrowUpdate(), getQUpdate()})
    if (update)
      rows = std::min(rows, update.getMaxRows());
  return rows;
}

std::optional<int64_t> QrScheduleAttr::getMaxColumns() const {
  if (triesWhole())
    return getGram().getColumns();
  if (getPanel() || getWide())
    return std::nullopt;
  return getTail().getMaxColumns();
}
