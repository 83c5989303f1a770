// A place where a thread has stopped, on a stack of its own.
#pragma once

#include <stddef.h>

#if __x86_64__

// A scan changes threads some twenty times for each element, and swapcontext makes a system call each time.
struct Context {
  void* top;

  void begin(char* stack, size_t size, void (*function)()) {
    void** end = reinterpret_cast<void**>(stack + size);
    end[-2] = reinterpret_cast<void*>(function);
    top = end - 8;
  }
};

[[gnu::naked, gnu::noipa]] static void change(Context* from, Context* to) {
  asm("push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15;"
      "mov %rsp, (%rdi); mov (%rsi), %rsp;"
      "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp; ret");
}

#else

#include <ucontext.h>

struct Context : ucontext_t {
  void begin(char* stack, size_t size, void (*function)()) {
    getcontext(this);
    uc_stack.ss_sp = stack, uc_stack.ss_size = size;
    makecontext(this, function, 0);
  }
};

static void change(Context* from, Context* to) { swapcontext(from, to); }

#endif
