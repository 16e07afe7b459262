/*===- Emulator.h - The instructions of an emulated thread --------*- C -*-===*\
|*
|* What the code of --kx-emulate-kernels calls, and only from within kxLaunch.
|* A call that faults ends the launch and does not return. `site` says where
|* the instruction came from, for messages; it may be empty.
|*
|* A global address is a host address. A shared one is KX_EMU_SHARED_BASE plus
|* an offset, and kxEmuMapShared adds a block's rank in the bits from 24 up.
|*
\*===----------------------------------------------------------------------===*/

#ifndef KX_RUNTIME_EMULATOR_H
#define KX_RUNTIME_EMULATOR_H

#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KX_EMU_SHARED_BASE 1024
/* The largest stack frame that a kernel may have. */
#define KX_EMU_FRAME_BYTES (2 << 20)

enum KxEmuRegister {
  KX_EMU_THREAD_ID,
  KX_EMU_BLOCK_SIZE,
  KX_EMU_BLOCK_ID,
  KX_EMU_GRID_SIZE,
  KX_EMU_CLUSTER_RANK,
  KX_EMU_CLUSTER_SIZE,
  KX_EMU_CLUSTER_ID,
  KX_EMU_LANE_ID
};
uint32_t kxEmuReadRegister(enum KxEmuRegister which);

/*===- Memory -------------------------------------------------------------===*/

enum KxEmuAccess { KX_EMU_LOAD, KX_EMU_STORE, KX_EMU_ATOMIC, KX_EMU_POLL };

/* Both check an access and give the host address to perform it at. A poll is an
 * atomic or volatile load. */
void *kxEmuAccessGlobal(uint64_t address, uint32_t bytes, uint32_t alignment,
                        enum KxEmuAccess access, const char *site);
void *kxEmuAccessShared(uint64_t address, uint32_t bytes, uint32_t alignment,
                        enum KxEmuAccess access, const char *site);
uint64_t kxEmuMapShared(uint64_t address, uint32_t rank, const char *site);

/* cp.async: `sourceBytes` bytes are copied, and the rest of `bytes` zeroed. */
void kxEmuCopyAsync(uint64_t shared, uint64_t global, uint32_t bytes,
                    uint32_t sourceBytes, const char *site);
void kxEmuCommitCopies(void);
void kxEmuWaitCopies(uint32_t groupsInFlight);

/*===- Synchronisation ----------------------------------------------------===*/

/* Waits for `count` threads, or if that is 0 for all that have not exited. */
void kxEmuSyncBlock(uint32_t id, uint32_t count, const char *site);
/* The same, and gives the number of threads whose predicate is not 0. */
uint32_t kxEmuCountBlock(uint32_t id, uint32_t count, uint32_t predicate,
                         const char *site);
void kxEmuArriveCluster(const char *site);
void kxEmuWaitCluster(const char *site);
void kxEmuSleep(const char *site);

void kxEmuInitMbarrier(uint64_t address, uint32_t count, const char *site);
/* Expects `bytes` more bytes in this phase, then arrives `count` times. */
void kxEmuArriveMbarrier(uint64_t address, uint32_t count, uint32_t bytes,
                         const char *site);
void kxEmuWaitMbarrier(uint64_t address, uint32_t parity, const char *site);
/* st.async of the `bytes` bytes at `value`. */
void kxEmuStoreAsync(uint64_t address, const void *value, uint32_t bytes,
                     uint64_t mbarrier, const char *site);
/* cp.async.bulk from global to shared memory. */
void kxEmuCopyBulk(uint64_t shared, uint64_t global, uint32_t bytes,
                   uint64_t mbarrier, const char *site);

/* cp.async.bulk.tensor of the box of a KxTensorMap at the three `corner`
 * coordinates, from the column up. A load goes to the blocks of the cluster
 * that `mask` names, or with 0 to `shared` alone. */
void kxEmuLoadBox(uint64_t shared, const void *map, const int32_t *corner,
                  uint64_t mbarrier, uint32_t mask, const char *site);
void kxEmuStoreBox(uint64_t shared, const void *map, const int32_t *corner,
                   const char *site);
void kxEmuCommitBoxes(void);
void kxEmuWaitBoxes(uint32_t groupsInFlight);

/*===- Warps --------------------------------------------------------------===*/

enum KxEmuShuffle { KX_EMU_BUTTERFLY, KX_EMU_UP, KX_EMU_DOWN, KX_EMU_INDEX };
enum KxEmuVote { KX_EMU_ANY, KX_EMU_ALL, KX_EMU_BALLOT, KX_EMU_UNIFORM };
enum KxEmuFormat {
  KX_EMU_F16,
  KX_EMU_BF16,
  KX_EMU_TF32,
  KX_EMU_F64,
  KX_EMU_E4M3,
  KX_EMU_E5M2
};

void kxEmuSyncWarp(uint32_t mask, const char *site);
uint32_t kxEmuShuffle(enum KxEmuShuffle kind, uint32_t mask, uint32_t value,
                      uint32_t offset, uint32_t clamp, const char *site);
uint32_t kxEmuVote(enum KxEmuVote kind, uint32_t mask, uint32_t predicate,
                   const char *site);
uint32_t kxEmuFindLargest(uint32_t mask, uint32_t value, const char *site);

/* ldmatrix of `count` 8 x 8 tiles of 16 bits, into as many registers. */
void kxEmuLoadMatrix(uint64_t address, uint32_t count, uint32_t transposed,
                     void *registers, const char *site);
/* mma.sync of shape m x 8 x k. `registers` holds the lane's part of C, which D
 * replaces, then that of A, then that of B. */
void kxEmuMma(enum KxEmuFormat format, uint32_t m, uint32_t k, void *registers,
              const char *site);
/* A warp's part of one f16 wgmma of shape 64 x n x 16. `registers` holds the
 * lane's sums, which it adds to, and then its part of A. B starts at `address`,
 * in rows of 128 bytes with the 128-byte swizzle. */
void kxEmuWarpgroupMma(uint32_t n, uint64_t address, enum KxEmuFormat format,
                       uint32_t transposed, void *registers, const char *site);
/* The same with A in shared memory too, as kx.warpgroup_mma_async describes.
 * `transposes` has bit 0 for A and bit 1 for B. */
void kxEmuWarpgroupMmaShared(uint32_t n, uint64_t a, enum KxEmuFormat aFormat,
                             uint64_t b, enum KxEmuFormat bFormat,
                             uint32_t transposes, void *sums, const char *site);

/*===- Arithmetic ---------------------------------------------------------===*/

/* From a narrow format, and to f16 or bf16 with ties to even. */
float kxEmuWiden(enum KxEmuFormat format, uint32_t bits);
uint32_t kxEmuNarrow(enum KxEmuFormat format, double value);

enum KxEmuRounding { KX_EMU_TIES_EVEN, KX_EMU_TIES_AWAY, KX_EMU_TOWARD_ZERO };
uint32_t kxEmuRoundToTf32(enum KxEmuRounding rounding, float value);

/* The approx.ftz instructions, with the card's accuracy but not its bits. */
float kxEmuRcpF32(float value);
float kxEmuRsqrtF32(float value);
float kxEmuPowerOfTwoF32(float value);
double kxEmuRcpF64(double value);
double kxEmuRsqrtF64(double value);

/* Faults if `undefined`, ahead of a division that would trap on the host. */
void kxEmuCheckDivision(uint32_t undefined, const char *site);

#ifdef __cplusplus
}
#endif

#endif /* KX_RUNTIME_EMULATOR_H */
