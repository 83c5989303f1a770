// What a generator is to the extension: its key and its next position.
#pragma once

#include <linux/membarrier.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cstdint>

#include "../core/launch.hpp"

namespace distlib {

// Threads move it with or without the GIL, and never take the same position.
//
// An atomic instruction costs as much as a normal draw, and most generators only ever meet one thread. So the
// first thread to move one owns it, and uses plain stores. A second thread ends that for good, and pays for
// both with a barrier on every core (biased locking: Dice, Moir and Scherer 2003).
class Positions {
 public:
  const Key key;

  explicit Positions(const Key& key) : key(key) {}

  // Until this is called no thread owns a generator. It can take milliseconds, which only Numba's loops
  // repay.
  static void allow_owners() { may_be_owned_ = barrier(MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED); }

  u64 next() const { return next_.load(relaxed); }

  // Returns whether the stream has that many positions left. If so it takes them, from `first` on.
  bool take(u64 count, u64& first) {
    do {
      first = next();
      if (count > ~first) return false;
    } while (!move(first, first + count));
    return true;
  }

  // Undoes the taking of one position, unless another thread has taken the next.
  void give_back(u64 position) { move(position + 1, position); }

 private:
  static constexpr auto relaxed = std::memory_order_relaxed;
  // Any other owner is the address of a thread.
  enum : uintptr_t { nobody, being_taken_away, everybody };

  static bool barrier(int command) { return syscall(SYS_membarrier, command, 0, 0) == 0; }
  static uintptr_t this_thread() { return reinterpret_cast<uintptr_t>(__builtin_thread_pointer()); }

  // Fails if the position is no longer `from`.
  bool move(u64 from, u64 to) {
    if (__builtin_expect(owner_.load(relaxed) == this_thread(), 1)) {
      is_moving_.store(true, relaxed);
      std::atomic_signal_fence(std::memory_order_seq_cst);
      const bool moves = owner_.load(relaxed) == this_thread() && next() == from;
      if (moves) next_.store(to, relaxed);
      is_moving_.store(false, std::memory_order_release);
      if (moves) return true;
    }
    return move_atomically(from, to);
  }

  __attribute__((noinline)) bool move_atomically(u64 from, u64 to) {
    for (uintptr_t owner; (owner = owner_) != everybody && owner != this_thread();) {
      if (owner == nobody) {
        owner_.compare_exchange_strong(owner, may_be_owned_ ? this_thread() : everybody);
      } else if (owner_.compare_exchange_strong(owner, being_taken_away)) {
        // After it the owner either has seen the change, or shows that it is moving.
        barrier(MEMBARRIER_CMD_PRIVATE_EXPEDITED);
        while (is_moving_) sched_yield();
        owner_ = everybody;
      }
    }
    return next_.compare_exchange_strong(from, to, relaxed);
  }

  static inline std::atomic<bool> may_be_owned_{false};
  std::atomic<u64> next_{0};
  std::atomic<uintptr_t> owner_{nobody};
  std::atomic<bool> is_moving_{false};
};

}  // namespace distlib
