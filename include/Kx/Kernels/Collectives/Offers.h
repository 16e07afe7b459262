//===- Offers.h - All blocks take the best one's message --------*- C++ -*-===//
//
// In a round, each block of a `GridShare` offers a key and a message. Every
// word of these is stored together with the round's number, and a reader waits
// until it sees that number. So a round takes neither a fence nor a barrier of
// the blocks.
//
//===----------------------------------------------------------------------===//

#ifndef KX_KERNELS_COLLECTIVES_OFFERS_H
#define KX_KERNELS_COLLECTIVES_OFFERS_H

#include "Kx/Kernels/Collectives/Team.h"

namespace mlir::kx {

/// What one block offers.
struct Offer {
  /// An f64 that is not negative. One block alone has the largest, and one that
  /// has 0 offers no message.
  Number key;
  /// In shared memory. Only the bytes from `first` on travel, in words of 8.
  Ptr message;
  Int first;
  int bytes;
};

/// The f64 values of the `GridShare` that each block takes. They start as 0.
int countOfferPartials(int messageBytes);

/// One round among at most `maxBlocks`. Returns the largest key, and leaves its
/// message in the place of the block's own. It stands between two barriers of
/// the block.
Number takeBestOffer(const Team &team, int maxBlocks, const Offer &offer);

} // namespace mlir::kx

#endif // KX_KERNELS_COLLECTIVES_OFFERS_H
