//===- LowerCrew.cpp - The launch of an op that crews run -----------------===//

#include "Lowerings.h"

#include "Kx/Kernels/Crew/DeviceCrew.h"
#include "Kx/Kernels/Crew/Jobs.h"

namespace mlir::kx {

/// What a thread needs, for each word of an element.
static constexpr int kRegistersPerWord = 64;

namespace {

class DeviceMemory : public loops::CrewMemory {
public:
  /// Sizes and indices have the type `counter`.
  DeviceMemory(KernelLaunch &launch, const loops::Job &job, Int problem,
               Ptr room, Type element, Type counter)
      : launch(launch), room(room), element(element), counter(counter) {
    Int pieces = (job.pieces == 1).isAlways()
                     ? problem.constant(1)
                     : launch.pass(job.pieces).to(problem.getType());
    matrix = problem / pieces;
    piece = (problem % pieces).to(counter);
  }

  loops::Matrix getMatrix(Value operand) override {
    Matrix m = locate(operand);
    // In two steps, so that a sweep along a row finds its start only once.
    auto at = [=](Int i, Int j) { return m.getRow(i) + j * m.columnStride; };
    return {m.rows.to(counter), m.columns.to(counter),
            [=](Int i, Int j) { return at(i, j).load(); },
            [=](Int i, Int j, Number x) {
              at(i, j).store(x.to(m.getElementType()));
            }};
  }
  loops::Vector getVector(Value operand) override {
    return toVector([m = locate(operand)](Int i) { return m[i]; });
  }
  loops::Indices getIndices(Value operand) override {
    return toIndices([m = locate(operand)](Int i) { return m[i]; });
  }
  Number getScalar(Value operand) override {
    return launch.pass(Number(launch.getHost(), operand))
        .to(getPartType(element));
  }
  Int getIndex(Value operand) override {
    return launch.pass(Int(launch.getHost(), operand)).to(counter);
  }
  Int getPiece() override { return piece; }
  loops::Vector getRoom(Int byte) override { return getRoom(byte, element); }
  loops::Vector getRoomForF64(Int byte) override {
    return getRoom(byte, room.getBuilder().getF64Type());
  }
  loops::Indices getIndexRoom(Int byte) override {
    return toIndices(
        [at = (room + byte).as(counter)](Int i) { return at + i; });
  }

private:
  using Locate = std::function<Ptr(Int)>;

  Matrix locate(Value operand) {
    auto [entry, isNew] = batches.try_emplace(operand);
    if (isNew)
      entry->second = launch.passBatch(operand);
    Matrix m = entry->second[matrix];
    if ((launch.getLayout(operand).strides.back() == 1).isAlways())
      m.columnStride = m.columnStride.constant(1);
    return m;
  }
  loops::Vector getRoom(Int byte, Type type) const {
    return toVector([at = (room + byte).as(type)](Int i) { return at + i; });
  }
  static loops::Vector toVector(const Locate &at) {
    return {[=](Int i) { return at(i).load(); },
            [=](Int i, Number x) {
              Ptr place = at(i);
              place.store(x.to(place.getElementType()));
            }};
  }
  loops::Indices toIndices(const Locate &at) const {
    return {[=, this](Int i) {
              return Int(i.getBuilder(), at(i).load().getValue()).to(counter);
            },
            [=](Int i, Int x) {
              Ptr place = at(i);
              place.store(x.to(place.getElementType()));
            }};
  }

  KernelLaunch &launch;
  Int matrix, piece;
  Ptr room;
  Type element, counter;
  DenseMap<Value, Batch> batches;
};

} // namespace

/// The secular equations are in f64 for every type, and no index in them
/// exceeds the order by far.
static bool solvesRoots(CrewOpInterface op) {
  return isa<FormFactorsOp, MergeBlocksOp, SolveBlocksOp, SolveSpectrumOp>(*op);
}

/// A block for each problem, with its room in shared memory.
static LogicalResult launchInShared(KernelOp kernel, CrewOpInterface op,
                                    CrewAttr schedule, KernelInfo info,
                                    KernelTable &kernels) {
  KernelLaunch launch(kernel, kernels);
  Builder &host = launch.getHost(), &b = launch.getDevice();
  Type element = getElementTypeOrSelf(op->getOperand(0));
  Team team = Team::ofBlock(launch.getArena(), schedule.getWarps(),
                            /*blocks=*/1, /*isTrimmed=*/true);
  auto job = loops::Job::of(host, op);
  formCrew(team, element, [&](loops::Crew &crew) {
    DeviceMemory memory(launch, job, getBlockIndex(b),
                        team.allocate(b.getI8Type(), 0), element,
                        b.getI32Type());
    loops::runJob(crew, memory, op);
  });
  return launch.finish(
      info, {.blocks = launch.getSize(op->getOperand(0), 0) * job.pieces,
             .threads = job.countWarps(schedule) * kWarpSize,
             .cluster = host.index(1),
             .moreShared = job.bytes});
}

/// As many crews as the op has room for take the problems in turn. If those are
/// few, a crew is several blocks.
static LogicalResult launchInGlobal(KernelOp kernel, CrewOpInterface op,
                                    CrewAttr schedule, KernelInfo info,
                                    KernelTable &kernels) {
  Builder outside(kernel);
  auto job = loops::Job::of(outside, op);
  Int count = getSize(outside, op->getOperand(0), 0) * job.pieces;
  Int crews = min(getSize(outside, op.getRoom(), 0) / job.bytes, count);
  Int resident = min(Int(outside, MultiprocessorsOp::create(outside)),
                     schedule.getBlocks());
  Int sharers = max(min(resident / max(crews, 1), job.blocks), 1);
  Bool isShared =
      (job.blocks > 1) & (2 * crews <= schedule.getBlocks()) & (sharers > 1);
  sharers = select(isShared, sharers, 1);
  GridScratch layout(schedule.getBlocks(), kCrewPartials);
  Value scratch = layout.allocate(outside);
  if (failed(clearWords(kernel, scratch,
                        GridScratch::countWords(select(isShared, crews, 0)),
                        kernels)))
    return failure();

  KernelLaunch launch(kernel, kernels);
  Builder &b = launch.getDevice();
  Ptr exchange = launch.passPointer(scratch);
  GridShare share = layout.getShare(exchange, launch.pass(sharers).toI32());
  Team team = Team::ofBlock(launch.getArena(), schedule.getWarps(),
                            /*blocks=*/1, /*isTrimmed=*/true);
  if (!isShared.isNever())
    team = team.joinedWith(share);
  Int number = getBlockIndex(b) / share.count;
  Ptr rooms = launch.passPointer(op.getRoom());
  Ptr room = rooms + number * launch.pass(job.bytes);
  Int problems = launch.pass(count), step = launch.pass(crews);
  Type element = getElementTypeOrSelf(op->getOperand(0));
  formCrew(team, element, [&](loops::Crew &crew) {
    b.forRange(number, problems, step, [&](Int problem) {
      DeviceMemory memory(launch, job, problem, room, element,
                          b.getIntegerType(solvesRoots(op) ? 32 : 64));
      loops::runJob(crew, memory, op);
    });
  });
  return launch.finish(info, {.blocks = crews * sharers,
                              .threads = job.countWarps(schedule) * kWarpSize,
                              .cluster = outside.index(1),
                              .cooperates = isShared});
}

LogicalResult lowerCrew(KernelOp kernel, CrewOpInterface op,
                        KernelTable &kernels) {
  ArrayAttr schedules = op.getSchedulesAttr();
  Attribute first = schedules ? schedules[0] : Attribute();
  if (auto tile = dyn_cast_if_present<ColumnTileAttr>(first);
      tile && schedules.size() == 1)
    return lowerPivotedTile(kernel, cast<PivotColumnsOp>(*op), tile, kernels);
  auto schedule = dyn_cast_if_present<CrewAttr>(first);
  if (!schedule || schedules.size() != 1 ||
      (schedule.getShared() == 0) == !op.getRoom())
    return op.emitOpError("needs one schedule, and room unless that is shared; "
                          "run --kx-plan and --kx-tile-crews first");
  KernelInfo info{schedule.getWarps()};
  if (!schedule.getShared())
    return launchInGlobal(kernel, op, schedule, info, kernels);
  int words = std::max(countWords(op->getOperand(0)), solvesRoots(op) ? 2 : 1);
  info.minBlocks =
      countBlocksThatFit(schedule.getWarps(), words * kRegistersPerWord);
  return launchInShared(kernel, op, schedule, info, kernels);
}

} // namespace mlir::kx
