/* Stacks to switch between, without the system call that swapcontext() makes. */
#ifndef GILLNET_TESTS_STANDIN_FIBER_HPP
#define GILLNET_TESTS_STANDIN_FIBER_HPP

#include <cstddef>

namespace fake
{

/* A zeroed one stands for the thread's own stack. */
struct fiber {
    void *stack_pointer;
    const void *stack;
    size_t stack_size;
};

/* Gives `self` a stack, on which `entry` starts at the first switch. It must never return. */
void start_fiber(fiber &self, void (*entry)());

void switch_fiber(fiber &from, fiber &to);

} // namespace fake

#endif
