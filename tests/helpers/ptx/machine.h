/* Memory and threads for a translated kernel, which defines BLOCK_COUNT and enter(). */
#include <stdlib.h>
#include <string.h>
#include <ucontext.h>

#include "arithmetic.h"

enum { most_threads = 256, stack_size = 1 << 20, was_read = 1, was_written = 2 };
typedef struct {
  u64 start, size, use;
} Region;

typedef struct {
  ucontext_t context;
  int finished, variable_count;
  Region variables[128]; /* those that are alive, as a stack */
} Thread;

static Thread* self;
static ucontext_t scheduler;
static u32 tid, ntid, ctaid, nctaid;
static const u8* argument;
static Region *allocations, shared[8];
static int allocation_count, shared_count;
const char* fault;

/* How often each basic block has run; and if `tracing`, the order in which each thread ran them. */
u64 visits[BLOCK_COUNT];
s32 tracing, *traces[most_threads], trace_sizes[most_threads];

static int trap(const char* why) { return fault = why, setcontext(&scheduler); }
static void barrier(void) { swapcontext(&self->context, &scheduler); }

static void visit(s32 block) {
  if (block >= 0) ++visits[block];
  if (!tracing) return;
  s32 size = trace_sizes[tid]++;
  if (!(size & (size + 1))) traces[tid] = realloc(traces[tid], 8ull * (size + 1));
  traces[tid][size] = block;
}

static void declare_variable(const void* start, u64 size) {
  if (self->variable_count == 128) trap("too many variables");
  self->variables[self->variable_count++] = (Region){(u64)start, size};
}

static Region* holder(Region* regions, int count, u64 address, u64 size) {
  if (address % size) trap("misaligned address");
  while (count--) {
    if (address >= regions[count].start && address + size <= regions[count].start + regions[count].size)
      return regions + count;
  }
  return NULL;
}

static void declare_shared(void* start, u64 size) {
  if (holder(shared, shared_count, (u64)start, 1)) return;
  shared[shared_count++] = (Region){(u64)memset(start, 0xa5, size), size};
}

static void* in_local(u64 address, u64 size, int writes) {
  if (!holder(self->variables, self->variable_count, address, size)) trap("address outside every variable");
  return (void*)address;
}
#define in_const in_local
#define in_param in_local

/* A shared address has 32 bits, which stand for the low half of the host's. */
static void* in_shared(u64 address, u64 size, int writes) {
  address = shared[0].start + (s32)(address - shared[0].start);
  if (!holder(shared, shared_count, address, size)) trap("address outside shared memory");
  return (void*)address;
}

static void* in_generic(u64 address, u64 size, int writes) {
  Region* allocation = holder(allocations, allocation_count, address, size);
  if (allocation)
    allocation->use |= writes ? was_written : was_read;
  else if (!holder(self->variables, self->variable_count, address, size))
    trap("address outside every allocation");
  return (void*)address;
}
#define in_global in_generic

static void enter(void);
static void run_thread(void) { enter(), self->finished = 1; }

/* Runs each thread to its next barrier, the last first, since it is the first that others tend to wait for.
 */
static void run_block(Thread* threads, u8* stacks) {
  shared_count = 0;
  for (tid = 0; tid < ntid; ++tid) {
    self = threads + tid;
    self->finished = self->variable_count = trace_sizes[tid] = 0;
    getcontext(&self->context);
    self->context.uc_stack = (stack_t){.ss_sp = stacks + tid * stack_size, .ss_size = stack_size};
    self->context.uc_link = &scheduler;
    makecontext(&self->context, run_thread, 0);
  }
  for (u32 finished = 0; !finished && !fault;) {
    for (tid = ntid; tid-- && !fault; finished += self->finished)
      swapcontext(&scheduler, &(self = threads + tid)->context);
    if (!fault && finished && finished < ntid) fault = "only some threads reach a barrier";
  }
}

/* `workspace` has room for each thread's stack and record. Returns whether a thread trapped. */
int run_grid(u32 blocks, u32 threads, const u8* launch, Region* regions, int region_count, u8* workspace) {
  nctaid = blocks, ntid = threads, argument = launch, allocations = regions, allocation_count = region_count;
  fault = NULL;
  for (ctaid = 0; ctaid < blocks && !fault; ++ctaid)
    run_block((Thread*)(workspace + most_threads * stack_size), workspace);
  return fault != NULL;
}
