/* The NVVM intrinsics of a kernel, for its LLVM IR to run on a CPU, with the PTX manual's meaning.
   Each thread of a block is a coroutine that runs until it must wait. */

#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

enum { WARP = 32, MAX_THREADS = 1024, STACK_BYTES = 64 << 10, GUARD = 0xA5 };
enum State { READY, AT_BARRIER, AT_WARP_OP, DONE };

static struct Thread {
  ucontext_t context;
  enum State state;
  uint32_t members, offered, received[WARP];
} threads[MAX_THREADS];

static ucontext_t scheduler;
static void (*kernel)(void **);
static void **parameters;
static const unsigned *extents;
static unsigned block, me, count;
static int faults;

_Alignas(1024) unsigned char dynamic_shared_memory[256 << 10];

static unsigned digit(unsigned number, const unsigned *radixes, int axis) {
  return axis ? digit(number / radixes[0], radixes + 1, axis - 1) : number % radixes[0];
}

#define POSITIONS(name, axis)                                                           \
  unsigned nvvm_read_ptx_sreg_tid_##name(void) { return digit(me, extents + 3, axis); } \
  unsigned nvvm_read_ptx_sreg_ctaid_##name(void) { return digit(block, extents, axis); } \
  unsigned nvvm_read_ptx_sreg_ntid_##name(void) { return extents[3 + axis]; }           \
  unsigned nvvm_read_ptx_sreg_nctaid_##name(void) { return extents[axis]; }
POSITIONS(x, 0)
POSITIONS(y, 1)
POSITIONS(z, 2)

unsigned nvvm_read_ptx_sreg_laneid(void) { return me % WARP; }
float rsqrtf(float x) { return 1 / sqrtf(x); }
void check_alignment(uintptr_t address, uintptr_t alignment) { faults += address % alignment != 0; }

static void stop_at(enum State state) {
  threads[me].state = state;
  swapcontext(&threads[me].context, &scheduler);
}

void __assertfail(void) {
  faults++;
  stop_at(DONE);
}

void nvvm_barrier_cta_sync_aligned_all(int barrier) { stop_at(AT_BARRIER); }

static const uint32_t *exchange(uint32_t members, uint32_t value) {
  faults += !(members >> me % WARP & 1);
  threads[me].members = members;
  threads[me].offered = value;
  stop_at(AT_WARP_OP);
  return threads[me].received;
}

void nvvm_bar_warp_sync(uint32_t members) { exchange(members, 0); }

uint32_t nvvm_vote_ballot_sync(uint32_t members, uint32_t predicate) {
  const uint32_t *votes = exchange(members, predicate & 1);
  uint32_t bits = 0;
  for (int lane = 0; lane < WARP; lane++) bits |= votes[lane] << lane;
  return bits;
}

#define SHUFFLE(mode, source, comparison)                                                  \
  uint32_t nvvm_shfl_sync_##mode##_i32(uint32_t members, uint32_t value, int b, int c) {   \
    int lane = me % WARP, groups = c >> 8 & 31, limit = (lane & groups) | (c & 31 & ~groups); \
    b &= 31;                                                                               \
    return exchange(members, value)[(source)comparison limit ? (source) : lane];           \
  }
SHUFFLE(up, lane - b, >=)
SHUFFLE(down, lane + b, <=)
SHUFFLE(bfly, lane ^ b, <=)
SHUFFLE(idx, (lane & groups) | (b & ~groups), <=)

#include "simulated_instructions.c"

static int finish_warp_op(unsigned waiting) {
  struct Thread *warp = &threads[waiting / WARP * WARP];
  uint32_t members = threads[waiting].members, present = 0, values[WARP] = {0};
  for (unsigned lane = 0; lane < WARP && waiting / WARP * WARP + lane < count; lane++) {
    if (!(members >> lane & 1) || warp[lane].state == DONE) continue;
    if (warp[lane].state != AT_WARP_OP || warp[lane].members != members) return 0;
    present |= 1u << lane;
    values[lane] = warp[lane].offered;
  }
  for (unsigned lane = 0; lane < WARP; lane++) {
    if (!(present >> lane & 1)) continue;
    memcpy(warp[lane].received, values, sizeof values);
    warp[lane].state = READY;
  }
  return present != 0;
}

/* Whether any thread can go on. */
static int wake_threads(void) {
  unsigned woken = 0, stuck = 0;
  for (unsigned each = 0; each < count; each++) {
    if (threads[each].state != AT_WARP_OP) continue;
    finish_warp_op(each) ? woken++ : stuck++;
  }
  if (woken || stuck) {
    faults += !woken;
    return woken;
  }
  for (unsigned each = 0; each < count; each++) {
    if (threads[each].state == AT_BARRIER) threads[each].state = READY, woken++;
  }
  return woken;
}

static void run_thread(void) {
  kernel(parameters);
  stop_at(DONE);
}

/* Gives the number of faults: misaligned accesses, failed asserts, deadlocks and overruns. */
int run_grid(void (*entry)(void **), const unsigned *configuration, void **values) {
  static char stacks[MAX_THREADS][STACK_BYTES];
  kernel = entry, extents = configuration, parameters = values, faults = 0;
  count = extents[3] * extents[4] * extents[5];
  memset(dynamic_shared_memory, GUARD, sizeof dynamic_shared_memory);
  for (block = 0; block < extents[0] * extents[1] * extents[2]; block++) {
    for (me = 0; me < count; me++) {
      getcontext(&threads[me].context);
      threads[me].context.uc_stack = (stack_t){.ss_sp = stacks[me], .ss_size = STACK_BYTES};
      makecontext(&threads[me].context, run_thread, 0);
      threads[me].state = READY;
      queues[me].count = queues[me].commits = 0;
    }
    do {
      for (me = 0; me < count; me++) {
        if (threads[me].state == READY) swapcontext(&scheduler, &threads[me].context);
      }
    } while (wake_threads());
  }
  for (size_t at = extents[6]; at < sizeof dynamic_shared_memory; at++) {
    faults += dynamic_shared_memory[at] != GUARD;
  }
  return faults;
}
