// Runs a kernel over a launch, on as many threads as the work repays.
//
// Threads are started for the call and joined before it returns. A pool would save some microseconds
// on calls that take hundreds, and would not survive fork.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <system_error>
#include <thread>
#include <vector>

#include "../cpu/kernel.hpp"
#include "../cpu/mode.hpp"

namespace distlib {

inline void run_range(const Kernel& kernel, const Launch& launch, i64 begin, i64 end) {
  DefaultFloatingPointMode mode;
  kernel.run(launch, begin, end);
}

// Calls run(begin, end, worker) over `size` elements, with a worker's number below `threads`. Polls
// `interrupted()` on the calling thread, and returns whether the launch ran to its end.
template <class Run, class Interrupted>
bool run_in_parallel(Run run, i64 size, i64 least_chunk, int threads, Interrupted interrupted) {
  using namespace std::chrono_literals;
  using Clock = std::chrono::steady_clock;
  // Kernels differ in cost a millionfold, so chunks and threads are sized by the clock.
  constexpr auto chunk_time = 100us, work_per_thread = 200us, poll_time = 50'000us;

  std::atomic<i64> next{0};
  auto work = [&](int worker, auto after_chunk) {
    for (i64 chunk = least_chunk, begin; (begin = next.fetch_add(chunk)) < size;) {
      i64 end = std::min(begin + chunk, size);
      auto started = Clock::now();
      run(begin, end, worker);
      auto finished = Clock::now();
      after_chunk(finished, (finished - started) * (double(size - end) / double(chunk)), finished - started);
      if (finished - started < chunk_time) chunk *= 2;
    }
  };

  std::vector<std::thread> helpers;
  bool completed = true, staffed = threads == 1;
  auto polled = Clock::now();
  work(0, [&](auto now, auto remaining, auto elapsed) {
    // A very short chunk says more about set-up and cold caches than about the rest.
    if (!staffed && elapsed > chunk_time / 4) {
      staffed = true;
      try {
        for (int count = int(std::min<double>(threads, remaining / work_per_thread)); count > 1; --count) {
          helpers.emplace_back([&, count] { work(count - 1, [](auto, auto, auto) {}); });
        }
      } catch (const std::system_error&) {
        // The system has no more threads to give; those that started share the work.
      }
    }
    if (now - polled > poll_time) {
      polled = now;
      if (interrupted()) completed = false, next = size;
    }
  });
  for (std::thread& helper : helpers) helper.join();
  return completed;
}

}  // namespace distlib
