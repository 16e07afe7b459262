//===- SharedColumns.cpp - kx.condense in shared memory -------------------===//
//
// The blocks deal out the columns. A round finds one reflector, with one sweep
// and one meeting of the blocks:
//
//   1. Each column takes the changes of the earlier reflectors, and is
//      multiplied by the last one's v. That product and the column's first
//      entry go to all blocks.
//   2. From those, each block finds the last reflector's change, the first row
//      after that change, and so the next reflector.
//
// The vectors stay in registers. A thread has their entries for its rows, and
// for one column of its block. They are zero where the matrix is done.
// A block's columns have *places*: first those in the room, then those in
// shared memory, and last those in registers. That is the order in which they
// are done.
//
// A matrix that is not Hermitian is held twice, once as its transpose. The
// rounds alternate between the copies, so that rows are cleared as columns are.
//
//===----------------------------------------------------------------------===//

#include "Kx/Kernels/Spectral/SharedColumns.h"

#include "Kx/Kernels/Collectives/TeamSum.h"
#include "Kx/Kernels/Qr/Panel/Reflector.h"

namespace mlir::kx {

static constexpr int64_t kPartLanes = ColumnsShape::kPartLanes;
/// The sums of chunks that a thread loads at a time.
static constexpr int kChunksInFlight = ColumnsShape::kMaxChunks / kPartLanes;

namespace {

/// Two vectors: each column's product with v, and its entry in the first row
/// that is left. `firstDot` is the product of the column with that row's index.
struct Exchanged {
  Numbers dots, heads;
  Number firstDot;
};

class ColumnsKernel {
public:
  ColumnsKernel(const Team &team, const ColumnsShape &shape,
                const CondenseOperands &operands);
  void run();

private:
  /// What entry `e` of the thread's vectors stands for. The lanes take rows in
  /// turn, so that their accesses to H fill whole sectors.
  Int getIndex(int e) const {
    return e < rows ? firstRow + e * kPartLanes : ownColumn;
  }
  /// Where a row is stored in a column, or in an exchanged vector.
  Int locate(Int row) const;
  Numbers loadRows(Ptr column) const;
  void storeRows(Ptr column, ArrayRef<Number> entries) const;
  /// Gives `body` one copy of the block's column `place`, wherever that lies.
  void withColumn(Int place, Int copy, function_ref<void(Ptr)> body) const;
  Ptr getLater(Ptr column, int count) const {
    return column + stride * (int64_t{count} * shape.copies);
  }
  Int getColumn(Int place) const { return place * blocks + rank; }
  /// Gives each part the first place of a turn, if one `exists`, until all
  /// columns from `firstColumn` on have had theirs.
  void forEachTurn(Int firstColumn,
                   function_ref<void(Int place, Bool exists)> body) const;
  /// The first place that the thread keeps in registers.
  Int getFirstKept() const {
    return operands.stored + min(group, groups - 1) * shape.kept;
  }
  // These take the thread's rows of the columns from `place` on.
  using Columns = SmallVector<Numbers>;
  Columns loadGiven(const Matrix &source, Int place, int count) const;
  Columns loadTurn(Ptr first) const;
  Columns readKept() const;
  /// Applies the pending change.
  Columns change(Columns columns, Int place) const;
  Numbers multiplyByV(const Columns &columns) const;
  /// Adds `sums` over the part, and stores them if the part `exists`.
  void postProducts(ArrayRef<Number> sums, Int place, Bool exists) const;
  void storeChanged(const Columns &columns, Int place) const;
  /// Of a value from each row's thread. It is a barrier of the block.
  Number sumOverRows(Number value, int which) const;

  void load();
  void sweepStored(Int copy, Int firstColumn) const;
  void sweepKept(Int top);
  void sweep(Int copy, Int top, Int firstColumn);
  Exchanged storeForAll(Number dot, Number head, Int top) const;
  Exchanged sendToAll(Number dot, Number head, Int top, Int round) const;
  Exchanged exchange(Int round, Int copy, Int top, Int firstColumn);
  void setPending(ArrayRef<Number> older, ArrayRef<Number> w,
                  std::array<Number, 2> ofColumn);
  Number reflect(Int first, ArrayRef<Number> x);
  void storeReflector(const Matrix &target, Int step, Int first, Number beta,
                      Ptr betas, Ptr taus) const;
  void takeHermitianRound(Int round);
  void takeBidiagonalRound(Int round);
  void storeRest() const;

  Builder &b;
  const Team &team;
  const ColumnsShape &shape;
  const CondenseOperands &operands;
  Type element;
  /// Those of a thread.
  int rows;
  Int order, steps, chunks, height, stride, blocks, rank, thread;
  /// The parts form `groups`, each of which covers a column.
  Int lane, chunk, group, groups;
  Int firstRow, ownColumn, places;
  Ptr mailboxes, alpha, chunkSums, exchanged, held;
  /// For each place: the factors of the pending change; and for each chunk its
  /// product with v, and then for one in registers its first entry.
  Ptr across, products;
  Registers<Number> kept;
  /// The change that the columns have yet to take: entry (i, j) gains `down`(k,
  /// i) `across`(j, k), for k = 0 and 1.
  Registers<Number> down;
  /// Of the last reflector, and of the one before.
  Registers<Number> v, olderV;
  Var<Number> tau;
};

} // namespace

ColumnsKernel::ColumnsKernel(const Team &team, const ColumnsShape &shape,
                             const CondenseOperands &operands)
    : b(team.getBuilder()), team(team), shape(shape), operands(operands),
      element(operands.h.getElementType()),
      rows(shape.schedule.getRuns() * shape.width),
      order(operands.h.rows.toI32()), steps(operands.d.columns.toI32()),
      chunks(shape.countChunks(order)), height(shape.getHeight(order)),
      stride(shape.getStride(order)), blocks(team.getBlocks()),
      rank(team.getRank()), thread(team.getThread()), lane(thread % kPartLanes),
      chunk(thread / kPartLanes % chunks), group(thread / kPartLanes / chunks),
      groups(team.getThreads() / kPartLanes / chunks),
      firstRow(chunk * shape.getChunkRows() + lane),
      ownColumn(getColumn(thread)),
      places(operands.stored + groups * shape.kept),
      mailboxes(team.allocate(b.getI64Type(), 0)),
      alpha((mailboxes + 2).as(element)),
      chunkSums((alpha + shape.width).as(getPartType(element))),
      exchanged(mailboxes.as(element) + shape.countFixedBytes() / shape.bytes),
      held(exchanged + shape.countExchanged(order)),
      across(held +
             (operands.stored - operands.spilled) * stride * shape.copies),
      products(across + places * 2), kept(shape.kept, rows, b.real(element, 0)),
      down(2, rows + 1, b.real(element, 0)), v(rows + 1, 1, down(0)), olderV(v),
      tau(down(0)) {}

//===----------------------------------------------------------------------===//
// The columns
//===----------------------------------------------------------------------===//

Int ColumnsKernel::locate(Int row) const {
  Int within = row % (kPartLanes * shape.width);
  return row - within + within % kPartLanes * shape.width + within / kPartLanes;
}

Numbers ColumnsKernel::loadRows(Ptr column) const {
  Ptr first = column + (firstRow + lane * (shape.width - 1));
  Numbers entries;
  for (int e = 0; e < rows; e += shape.width)
    entries.append((first + e * kPartLanes).loadVector(shape.width));
  return entries;
}

void ColumnsKernel::storeRows(Ptr column, ArrayRef<Number> entries) const {
  Ptr first = column + (firstRow + lane * (shape.width - 1));
  for (int e = 0; e < rows; e += shape.width)
    (first + e * kPartLanes).storeVector(entries.slice(e, shape.width));
}

/// The spilled columns come first, as those are done first.
void ColumnsKernel::withColumn(Int place, Int copy,
                               function_ref<void(Ptr)> body) const {
  auto getOffset = [&](Int column) {
    return (column * shape.copies + copy) * stride;
  };
  b.when(
      operands.room ? place < operands.spilled : b.boolean(false),
      [&] {
        body(operands.room->as(element) +
             getOffset(getBlockIndex(b) * operands.spilled + place));
      },
      [&] { body(held + getOffset(place - operands.spilled)); });
}

void ColumnsKernel::forEachTurn(Int firstColumn,
                                function_ref<void(Int, Bool)> body) const {
  Int done = (firstColumn + (blocks - 1 - rank)) / blocks;
  b.forRange(done / shape.turn * shape.turn, operands.stored,
             groups * shape.turn, [&](Int first) {
               Int place = first + group * shape.turn;
               body(place, (group < groups) & (place < operands.stored));
             });
}

auto ColumnsKernel::loadGiven(const Matrix &source, Int place, int count) const
    -> Columns {
  Columns columns(count);
  for (int c = 0; c < count; ++c) {
    Int column = getColumn(place + c), end = select(column < order, order, 0);
    Ptr entry = source.at(firstRow, column);
    for (int e = 0; e < rows; ++e) {
      columns[c].push_back(entry.loadIf(getIndex(e) < end));
      entry = entry + source.rowStride * kPartLanes;
    }
  }
  return columns;
}

auto ColumnsKernel::loadTurn(Ptr first) const -> Columns {
  return llvm::map_to_vector(llvm::seq(shape.turn), [&](int c) {
    return loadRows(getLater(first, c));
  });
}

auto ColumnsKernel::readKept() const -> Columns {
  return llvm::map_to_vector(llvm::seq(shape.kept),
                             [&](int c) { return kept.getRow(c); });
}

auto ColumnsKernel::change(Columns columns, Int place) const -> Columns {
  Numbers factors =
      (across + place * 2).loadVector(2 * static_cast<int>(columns.size()));
  for (auto [c, column] : llvm::enumerate(columns))
    for (int e = 0; e < rows; ++e)
      for (int k = 0; k < 2; ++k)
        column[e] = fma(down(k, e), factors[2 * c + k], column[e]);
  return columns;
}

Numbers ColumnsKernel::multiplyByV(const Columns &columns) const {
  return llvm::map_to_vector(columns, [&](const Numbers &column) {
    Number sum = conj(v(0)) * column[0];
    for (int e = 1; e < rows; ++e)
      sum = fma(conj(v(e)), column[e], sum);
    return sum;
  });
}

void ColumnsKernel::postProducts(ArrayRef<Number> sums, Int place,
                                 Bool exists) const {
  for (int64_t first = 0, count = 0; first < std::ssize(sums); first += count) {
    count = std::min<int64_t>(llvm::bit_floor(sums.size() - first), kPartLanes);
    int64_t sharers = kPartLanes / count;
    Number sum = scatterLanes(sums.slice(first, count), kPartLanes, 1, add);
    (products + (chunk * places + place + lane / sharers) + first)
        .storeIf(exists & (lane % sharers == 0), sum);
  }
}

void ColumnsKernel::storeChanged(const Columns &columns, Int place) const {
  for (auto [c, entries] : llvm::enumerate(change(columns, place))) {
    Int column = getColumn(place + static_cast<int64_t>(c));
    Int end = select((column >= steps) & (column < order), order, 0);
    Ptr entry = operands.h.at(firstRow, column);
    for (int e = 0; e < rows; ++e) {
      entry.storeIf((getIndex(e) >= steps) & (getIndex(e) < end), entries[e]);
      entry = entry + operands.h.rowStride * kPartLanes;
    }
  }
}

static Numbers join(ArrayRef<Numbers> columns) {
  Numbers all;
  for (const Numbers &column : columns)
    all.append(column);
  return all;
}

void ColumnsKernel::load() {
  auto clear = [&](Ptr first, Int count) {
    b.forRange(thread, count, team.getThreads(),
               [&](Int i) { (first + i).store(first.getZero()); });
  };
  clear(across, places * 2);
  clear(chunkSums,
        b.i32(int64_t{ColumnsShape::kSums} * ColumnsShape::kMaxChunks));
  if (team.getMaxCluster() > 1)
    b.when(thread < 2, [&] { Mailbox(mailboxes + thread).initialize(); });
  b.forRange(b.i32(shape.copies), [&](Int copy) {
    forEachTurn(b.i32(0), [&](Int place, Bool exists) {
      b.when(exists, [&] {
        Columns columns =
            loadGiven(operands.h.transposedIf(copy == 1), place, shape.turn);
        withColumn(place, copy, [&](Ptr first) {
          for (int c = 0; c < shape.turn; ++c)
            storeRows(getLater(first, c), columns[c]);
        });
      });
    });
  });
  kept.assign(join(loadGiven(operands.h, getFirstKept(), shape.kept)));
  team.getShare() ? team.sync() : team.open();
}

void ColumnsKernel::sweepStored(Int copy, Int firstColumn) const {
  forEachTurn(firstColumn, [&](Int place, Bool exists) {
    Registers<Number> sums(shape.turn, 1, b.real(element, 0));
    b.when(exists, [&] {
      withColumn(place, copy, [&](Ptr first) {
        Columns columns = change(loadTurn(first), place);
        for (int c = 0; c < shape.turn; ++c)
          storeRows(getLater(first, c), columns[c]);
        sums.assign(multiplyByV(columns));
      });
    });
    postProducts(sums.read(), place, exists);
  });
}

void ColumnsKernel::sweepKept(Int top) {
  Int place = getFirstKept();
  Columns columns = change(readKept(), place);
  kept.assign(join(columns));
  postProducts(multiplyByV(columns), place, group < groups);
  Int below = top - firstRow;
  b.when((group < groups) & (below >= 0) & (below < shape.getChunkRows()) &
             (below % kPartLanes == 0),
         [&] {
           b.switchOn(below / kPartLanes, rows, [&](int e) {
             for (int c = 0; c < shape.kept; ++c)
               (products + (chunks * places + place) + c).store(columns[c][e]);
           });
         });
}

/// Half of the warps start with their registers, so that arithmetic and shared
/// memory are busy together.
void ColumnsKernel::sweep(Int copy, Int top, Int firstColumn) {
  b.forRange(b.i32(shape.kept ? 2 : 1), [&](Int half) {
    b.when(
        shape.kept ? team.getWarp() / 4 == half : b.boolean(false),
        [&] { sweepKept(top); }, [&] { sweepStored(copy, firstColumn); });
  });
  team.sync();
}

void ColumnsKernel::storeRest() const {
  Bool hasRest = steps < order;
  forEachTurn(steps, [&](Int place, Bool exists) {
    b.when(exists & hasRest, [&] {
      Registers<Number> turn(shape.turn, rows, b.real(element, 0));
      withColumn(place, b.i32(0),
                 [&](Ptr first) { turn.assign(join(loadTurn(first))); });
      storeChanged(llvm::map_to_vector(llvm::seq(shape.turn),
                                       [&](int c) { return turn.getRow(c); }),
                   place);
    });
  });
  // Otherwise every address would be kept from the load, and spilled.
  Int place = pinHere(getFirstKept());
  b.when((group < groups) & hasRest, [&] { storeChanged(readKept(), place); });
  team.sync();
}

//===----------------------------------------------------------------------===//
// The vectors
//===----------------------------------------------------------------------===//

Number ColumnsKernel::sumOverRows(Number value, int which) const {
  Ptr sums = chunkSums + int64_t{which} * ColumnsShape::kMaxChunks;
  (sums + chunk)
      .storeIf((lane == 0) & (group == 0), combineLanes(value, kPartLanes));
  team.sync();
  Bool isLong = chunks > kChunksInFlight;
  Var<Number> total = sum((sums + select(isLong, lane * kChunksInFlight, 0))
                              .loadVector(kChunksInFlight));
  b.when(isLong, [&] { total = combineLanes(total, kPartLanes); });
  return total;
}

/// In the order of the rows. A block may be one round ahead of another.
Exchanged ColumnsKernel::storeForAll(Number dot, Number head, Int top) const {
  GridShare *share = team.getShare();
  Ptr dots = share
                 ? share->partials.as(element) +
                       (share->barriers & 1) * ColumnsShape::kExchanged * height
                 : exchanged;
  b.when(ownColumn < height, [&] {
    (dots + locate(ownColumn)).store(dot);
    (dots + height + locate(ownColumn)).store(head);
  });
  share ? team.syncShare() : team.sync();
  return {loadRows(dots), loadRows(dots + height), (dots + locate(top)).load()};
}

/// In the order of the blocks and their places, as a cluster is slow to take
/// scattered stores. Each is a whole run.
Exchanged ColumnsKernel::sendToAll(Number dot, Number head, Int top,
                                   Int round) const {
  constexpr int kFractionBits = 16;
  Int offered = roundUp(ceilDiv(height, blocks), 2), all = blocks * offered;
  Ptr pairs = exchanged + (round & 1) * all * 2;
  Ptr mine = pairs + (rank * offered + thread) * 2;
  auto send = [&] {
    Mailbox mailbox(mailboxes + (round & 1));
    b.when(thread == 0, [&] { mailbox.expect(all * 2 * shape.bytes); });
    Numbers entries{dot, head};
    if (shape.width > 2)
      entries.append({shuffleXor(dot, 1), shuffleXor(head, 1)});
    Bool sends =
        (thread < offered) & (thread % std::max(shape.width / 2, 1) == 0);
    b.forRange(select(sends, blocks, 0), [&](Int block) {
      for (int64_t i = 0; i < std::ssize(entries); i += shape.width)
        mailbox.send(ArrayRef(entries).slice(i, shape.width), mine + i, block);
    });
    mailbox.receive(round >> 1 & 1);
  };
  b.when(blocks > 1, send, [&] {
    b.when(thread < offered, [&] { mine.storeVector({dot, head}); });
    team.sync();
  });

  // The rows are few enough for this division. Its results are not worth
  // registers.
  Int inverse = makeUniform(ceilDiv(1 << kFractionBits, blocks));
  auto load = [&](Int row) {
    Int place = row * inverse >> kFractionBits;
    return (pairs + (row * offered - place * (all - 1)) * 2).loadVector(2);
  };
  Exchanged vectors{.firstDot = load(top).front()};
  for (int e = 0; e < rows; ++e) {
    Numbers pair = load(getIndex(e));
    vectors.dots.push_back(pair[0]);
    vectors.heads.push_back(pair[1]);
  }
  return vectors;
}

Exchanged ColumnsKernel::exchange(Int round, Int copy, Int top,
                                  Int firstColumn) {
  Var<Number> dot = b.real(element, 0), head = dot;
  b.when((ownColumn >= firstColumn) & (ownColumn < order), [&] {
    b.when(
        shape.kept ? thread >= operands.stored : b.boolean(false),
        [&] { head = (products + (chunks * places + thread)).load(); },
        [&] {
          withColumn(thread, copy,
                     [&](Ptr column) { head = (column + locate(top)).load(); });
        });
    b.forRange(b.i32(0), chunks, b.i32(kChunksInFlight), [&](Int first) {
      Numbers terms;
      for (int i = 0; i < kChunksInFlight; ++i)
        terms.push_back((products + ((first + i) * places + thread))
                            .loadIf(first + i < chunks));
      dot = dot + sum(terms);
    });
  });
  Exchanged vectors = team.getMaxCluster() > 1
                          ? sendToAll(dot, head, top, round)
                          : storeForAll(dot, head, top);
  vectors.dots.push_back(dot);
  vectors.heads.push_back(head);
  return vectors;
}

/// The change is minus `older` and `w` down, times `ofColumn` across. A barrier
/// is due.
void ColumnsKernel::setPending(ArrayRef<Number> older, ArrayRef<Number> w,
                               std::array<Number, 2> ofColumn) {
  b.when(thread < places, [&] {
    (across + thread * 2).storeVector({-ofColumn[0], -ofColumn[1]});
  });
  for (int e = 0; e <= rows; ++e) {
    down(0, e) = older[e];
    down(1, e) = w[e];
  }
}

/// Sets v and tau to the reflector of `x` from row `first` down, and returns
/// beta. The matrix has entries near 1, so squares that underflow are nothing.
Number ColumnsKernel::reflect(Int first, ArrayRef<Number> x) {
  Numbers below;
  for (int e = 0; e <= rows; ++e)
    below.push_back(select(getIndex(e) > first, x[e], 0));
  Number squares = tau.constant(0), own = x[0];
  Bool hasFirst = b.boolean(false);
  for (int e = 0; e < rows; ++e) {
    squares = addSquare(squares, below[e]);
    own = select(getIndex(e) == first, x[e], own);
    hasFirst = hasFirst | (getIndex(e) == first);
  }
  alpha.storeIf(hasFirst & (group == 0), own);
  squares = sumOverRows(squares, 0);

  Number top = select(first < order, alpha.load(), 0);
  Bool isNeeded = needsReflector(top, squares) &
                  (addSquare(squares, top) >= getSafeSquares(element));
  Reflector h = Reflector::from(top, squares, isNeeded, /*matchesV=*/true);
  for (int e = 0; e <= rows; ++e)
    v(e) = select(getIndex(e) != first, below[e] * h.scale, 1);
  tau = h.tau;
  return h.beta;
}

/// As column `step` of `target`, unless that is beyond the last.
void ColumnsKernel::storeReflector(const Matrix &target, Int step, Int first,
                                   Number beta, Ptr betas, Ptr taus) const {
  target.at(ownColumn, step)
      .storeIf((step < steps) & (ownColumn > first) & (ownColumn < order),
               v(rows));
  b.when((step < steps) & (ownColumn == step), [&] {
    betas.store(beta);
    taus.store(tau);
  });
}

/// With y = tau A v and w = y - tau (y^H v) v / 2, a reflector takes
/// v w^H + w v^H from the matrix. The next column is the conjugate of the row.
void ColumnsKernel::takeHermitianRound(Int round) {
  sweep(b.i32(0), round, round);
  auto [w, x, firstDot] = exchange(round, b.i32(0), round, round);
  Number overlap = tau.constant(0);
  for (int e = 0; e < rows; ++e)
    for (auto [y, z] : llvm::zip(getParts(conj(w[e])), getParts(v(e))))
      overlap = fma(y, z, overlap);
  Number shift = abs2(tau) * -0.5 * sumOverRows(overlap, 1);
  Number firstW = tau * conj(firstDot) + shift.to(element);
  for (int e = 0; e <= rows; ++e) {
    w[e] = fma(shift, v(e), tau * conj(w[e]));
    x[e] = fma(v(e), -conj(firstW), conj(x[e])) - w[e];
  }
  setPending(v.read(), w, {conj(w[rows]), conj(v(rows))});
  Number beta = reflect(round + 1, x);
  storeReflector(operands.h, round, round + 1, beta, operands.e[round],
                 operands.tau[round]);
  operands.d[round].storeIf((round < steps) & (ownColumn == round),
                            getRealPart(x[rows]));
}

/// A reflector takes v w^T from its copy, with w = conj(tau) A^T conj(v). The
/// row that it leaves is the other copy's next column.
void ColumnsKernel::takeBidiagonalRound(Int round) {
  Int step = round / 2, first = (round + 1) / 2, copy = (round + 1) & 1;
  sweep(copy, step, first);
  auto [w, x, firstDot] = exchange(round, copy, step, first);
  for (int e = 0; e <= rows; ++e) {
    w[e] = conj(tau) * w[e];
    x[e] = x[e] - w[e];
  }
  setPending(olderV.read(), w, {down(1, rows), v(rows)});
  olderV.assign(v.read());
  Number beta = reflect(first, x);
  Bool isRow = copy == 0;
  storeReflector(operands.h.transposedIf(isRow), step, first, beta,
                 select(isRow, operands.e[step], operands.d[step]),
                 select(isRow, (*operands.rowTau)[step], operands.tau[step]));
}

void ColumnsKernel::run() {
  load();
  // One more round finds the last reflector's w, unless no column is left.
  Int rounds = steps * shape.copies;
  b.forRange(select(steps < order, rounds + 1, rounds), [&](Int round) {
    operands.rowTau ? takeBidiagonalRound(round) : takeHermitianRound(round);
  });
  storeRest();
}

void condenseInShared(const Team &team, const ColumnsShape &shape,
                      const CondenseOperands &operands) {
  ColumnsKernel(team, shape, operands).run();
}

} // namespace mlir::kx
