//===- TeamSum.cpp - Sums across the threads of a team --------------------===//
//
// A block first adds up its parts. It then hands a short array to all the other
// blocks. Of a long one, each vector goes to the block that owns it, which
// hands its total to all.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Collectives/TeamSum.h"

#include "Kx/Dialect/Elements.h"

namespace mlir::kx {

/// An owner has neighbouring vectors, and a multiple of this many.
static constexpr int kRun = 8;
static constexpr int kFractionBits = 16;
/// The values in global memory that a thread loads before it waits for any.
static constexpr int kLoadsInFlight = 8;

Number combineLanes(Number value, int count, int stride, Combine combine) {
  return combineLanes(ArrayRef(value), count, stride, combine).front();
}

Numbers combineLanes(ArrayRef<Number> values, int count, int stride,
                     Combine combine) {
  Numbers results(values);
  for (int distance = count / 2; distance > 0; distance /= 2)
    for (Number &result : results)
      result = combine(result, shuffleXor(result, distance * stride));
  return results;
}

Number scatterLanes(ArrayRef<Number> values, int count, int stride,
                    Combine combine) {
  if (values.size() == 1)
    return combineLanes(values.front(), count, stride, combine);
  int laneMask = count / 2 * stride;
  size_t half = values.size() / 2;
  Bool keepsUpper = (getLaneIndex(values.front().getBuilder()) & laneMask) != 0;
  Numbers kept;
  for (auto [lower, upper] : llvm::zip(values, values.drop_front(half))) {
    Number theirs = shuffleXor(select(keepsUpper, lower, upper), laneMask);
    kept.push_back(combine(select(keepsUpper, upper, lower), theirs));
  }
  return scatterLanes(kept, count / 2, stride, combine);
}

TeamSum::TeamSum(const Team &team, const Shape &shape, Ptr postings, int stride)
    : b(team.getBuilder()), team(team), shape(shape), thread(team.getThread()),
      rank(team.getRank()), blocks(team.getBlocks()), postings(postings),
      stride(stride), round(b.i32(0)) {}

TeamSum::TeamSum(const Team &team, const Shape &shape)
    : TeamSum(team, shape, Ptr(), 0) {
  stride.reset();
  int sets = shape.alternates ? 2 : 1, cluster = team.getMaxCluster();
  int posted = sets * shape.parts * shape.length;
  postings = team.allocate(shape.element, posted);
  notices = team.allocate(shape.element, sets * shape.noticeLength);
  // Warps that were not launched leave their parts zero.
  if (team.isTrimmed())
    b.forRange(thread, b.i32(posted), team.getThreads(),
               [&](Int i) { (postings + i).store(b.real(shape.element, 0)); });
  if (GridShare *grid = team.getShare()) {
    partials = grid->partials.as(getWideType(shape.element));
    grid->partials =
        grid->partials +
        blocks * countPartials(shape.length * countParts(shape.element));
  }
  if (cluster == 1)
    return;
  if (!isShort()) {
    Int runs = ceilDiv(getVectors() / kRun, blocks);
    share = runs * kRun;
    inverseRuns = ceilDiv(1 << kFractionBits, runs);
  }
  inbox = team.allocate(shape.element, isShort()
                                           ? sets * cluster * shape.length
                                           : shape.length + kRun * shape.width *
                                                                (cluster - 1));
  mailboxes = team.allocate(b.getI64Type(), 2);
  b.when(thread < 2, [&] { Mailbox(mailboxes + thread).initialize(); });
  // ptxas would read these from special registers in every round, which is
  // slow.
  rank = makeUniform(rank);
  for (Ptr *shared : {&postings, &inbox, &mailboxes})
    *shared = makeUniform(*shared);
}

Ptr TeamSum::getBuffer(Ptr buffers, int size) const {
  return shape.alternates ? buffers + (round & 1) * size : buffers;
}

TeamSum::Sources TeamSum::getOwn() const {
  if (stride)
    return {postings, team.getWarps(), b.i32(*stride), std::nullopt};
  return {getBuffer(postings, shape.parts * shape.length), b.i32(shape.parts),
          b.i32(shape.length), shape.parts};
}

void TeamSum::post(Int part, Int first, ArrayRef<Number> values) const {
  Sources own = getOwn();
  (own.first + (part * own.stride + first)).storeVector(values);
}

/// The loads come first, to be in flight together.
Numbers TeamSum::load(const Sources &sources, ArrayRef<Int> vectors,
                      Combine how) const {
  int width = shape.width;
  Number zero = b.real(shape.element, 0);
  auto loadVector = [&](Int source, Int vector) {
    return (sources.first + (source * sources.stride + vector * width))
        .loadVector(width);
  };
  if (!sources.most) {
    Registers<Number> totals(static_cast<int>(vectors.size()), width, zero);
    b.forRange(b.i32(0), sources.count, b.i32(2), [&](Int source) {
      for (int i = 0; i < totals.getRows(); ++i) {
        Numbers one = loadVector(source, vectors[i]);
        Numbers other =
            loadVector(min(source + 1, sources.count - 1), vectors[i]);
        for (int e = 0; e < width; ++e)
          totals(i, e) =
              how(totals(i, e),
                  how(one[e], select(source + 1 < sources.count, other[e], 0)));
      }
    });
    return totals.read();
  }

  Numbers totals;
  for (Int vector : vectors) {
    Registers<Number> terms(width, *sources.most, zero);
    // Blocks send only if there are two at least.
    for (int i = 0; i < *sources.most; ++i)
      b.when(i < 2 ? b.boolean(true) : sources.count > i, [&] {
        for (auto [e, term] : llvm::enumerate(loadVector(b.i32(i), vector)))
          terms(static_cast<int>(e), i) = term;
      });
    for (int e = 0; e < width; ++e)
      totals.push_back(reduceTree(terms.getRow(e), how));
  }
  return totals;
}

void TeamSum::forEachVector(function_ref<void(Int)> body) const {
  int threads = team.getMaxWarps() * kWarpSize;
  for (int first = 0; first < getVectors(); first += threads)
    b.when(first + threads <= getVectors() ? b.boolean(true)
                                           : thread < getVectors() - first,
           [&] { body(thread + first); });
}

TeamSum::Sources TeamSum::sendToAll(Combine how, bool hasNotice) {
  int cluster = team.getMaxCluster(), vectors = getVectors();
  Mailbox mailbox(getBuffer(mailboxes, 1));
  Ptr arrivals = getBuffer(inbox, cluster * shape.length);
  Int expected = blocks * shape.length;
  if (int length = shape.noticeLength; hasNotice) {
    expected = expected + select(rank != 0, b.i32(length), 0);
    b.forRange(thread + length, select(rank == 0, blocks * length, 0),
               team.getThreads(), [&](Int i) {
                 Ptr entry = getNotice() + i % length;
                 mailbox.send(entry.load(), entry, i / length);
               });
  }
  b.when(thread == 0,
         [&] { mailbox.expect(expected * inbox.getElementBytes()); });
  b.forRange(thread, blocks * vectors, team.getThreads(), [&](Int i) {
    Int vector = i % vectors;
    mailbox.send(load(getOwn(), vector, how),
                 arrivals + (rank * vectors + vector) * shape.width,
                 i / vectors);
  });
  mailbox.receive((shape.alternates ? round >> 1 : round) & 1);
  return {arrivals, blocks, b.i32(shape.length), cluster};
}

/// A block stores what it has for itself, as that is quicker than to send it.
TeamSum::Sources TeamSum::sendThroughOwners(Combine how) {
  int width = shape.width, bytes = width * inbox.getElementBytes();
  Int mine = max(min(getVectors() - rank * share, share), 0);
  Mailbox first(mailboxes), second(mailboxes + 1);
  b.when(thread == 0, [&] {
    first.expect((blocks - 1) * mine * bytes);
    second.expect((getVectors() - mine) * bytes);
  });

  forEachVector([&](Int vector) {
    Int owner = vector / kRun * inverseRuns >> kFractionBits;
    Numbers sum = load(getOwn(), vector, how);
    Ptr place = inbox + ((rank - owner) * share + vector) * width;
    b.when(
        owner == rank, [&] { place.storeVector(sum); },
        [&] { first.send(sum, place, owner); });
  });
  team.sync();
  first.receive(round & 1);

  // A total takes the place of the first part's vector, which has been sent.
  b.forRange(thread, mine, team.getThreads(), [&](Int i) {
    Numbers total =
        load({inbox, blocks, share * width, team.getMaxCluster()}, i, how);
    Ptr place = postings + (rank * share + i) * width;
    b.forRange(rank + 1, rank + blocks, b.i32(1), [&](Int target) {
      second.send(total, place,
                  select(target < blocks, target, target - blocks));
    });
    place.storeVector(total);
  });
  team.sync();
  second.receive(round & 1);
  return {postings, b.i32(1), b.i32(0), 1};
}

/// Combines every `step`th of `values`, from `begin` and below `end`.
static Number combineEvery(Ptr values, Int begin, Int end, Int step,
                           Combine how) {
  Builder &b = values.getBuilder();
  Var<Number> result = b.real(values.getElementType(), 0);
  b.forRange(begin, end, step * kLoadsInFlight, [&](Int first) {
    Numbers parts;
    for (int i = 0; i < kLoadsInFlight; ++i) {
      Int index = first + step * i;
      parts.push_back((values + index).loadIf(index < end));
    }
    result = how(result, reduceTree(parts, how));
  });
  return result;
}

/// Each block adds all the arrays, in one more round. The length divides a
/// warp, and the parts are the warps.
TeamSum::Sources TeamSum::storeForAll(Combine how) {
  // A block may be one round ahead of another.
  Int count = blocks * shape.length;
  Ptr arrays = partials + team.getShare()->barriers % 2 * count;
  forEachVector([&](Int i) {
    (arrays + (rank * shape.length + i)).storeVector(load(getOwn(), i, how));
  });
  team.syncShare();
  Number total =
      combineLanes(combineEvery(arrays, thread, count, team.getThreads(), how),
                   kWarpSize / shape.length, shape.length, how);
  round = round + 1;
  Int warp = team.getWarp(), lane = getLaneIndex(b);
  b.when(lane < shape.length, [&] { post(warp, lane, total); });
  team.sync();
  return getOwn();
}

TeamSum::Sources TeamSum::storeForOwners(Combine how) {
  Int length = b.i32(shape.length), threads = team.getThreads();
  Ptr totals = partials, arrays = partials + length;
  forEachVector([&](Int vector) {
    (arrays + (rank * length + vector * shape.width))
        .storeVector(load(getOwn(), vector, how));
  });
  team.syncShare();
  b.forRange(rank * threads + thread, length, blocks * threads, [&](Int i) {
    (totals + i).store(combineEvery(arrays, i, blocks * length, length, how));
  });
  team.syncShare();
  return {totals, b.i32(1), b.i32(0), 1};
}

Numbers TeamSum::read(ArrayRef<Int> wanted, Combine how) const {
  return load(getOwn(), wanted, how);
}

Numbers TeamSum::combineFor(Bool reads, ArrayRef<Int> wanted, Combine how,
                            bool hasNotice) {
  Registers<Number> results(static_cast<int>(wanted.size()), shape.width,
                            b.real(shape.element, 0));
  auto exchange = [&] {
    if (team.getShare())
      return isShort() ? storeForAll(how) : storeForOwners(how);
    return isShort() ? sendToAll(how, hasNotice) : sendThroughOwners(how);
  };
  // Otherwise ptxas keeps every comparison with it across the caller's loop,
  // and spills them. A wait for the cluster empties L1, so each would come from
  // L2.
  if (team.getMaxCluster() > 1)
    blocks = makeUniform(team.getBlocks());
  auto readFrom = [&](const Sources &sources) {
    b.when(reads, [&] { results.assign(load(sources, wanted, how)); });
  };
  team.sync();
  b.when(
      blocks > 1, [&] { readFrom(exchange()); }, [&] { readFrom(getOwn()); });
  round = round + 1;
  return results.read();
}

} // namespace mlir::kx
