#include "fiber.hpp"

#include "threads.hpp"

#include <sys/mman.h>

/* Present only in a process that runs under AddressSanitizer. */
extern "C" __attribute__((weak, visibility("default"))) void
__sanitizer_start_switch_fiber(void **fake_stack, const void *stack, size_t size);
extern "C" __attribute__((weak, visibility("default"))) void
__sanitizer_finish_switch_fiber(void *fake_stack, const void **old_stack, size_t *old_size);

/* Pushes the registers that a call preserves, changes stacks, and pops them. */
extern "C" __attribute__((visibility("hidden"))) void swap_stacks(void **from, void *to);

#if defined(__x86_64__)
constexpr size_t FRAME_WORDS = 8;
constexpr size_t RETURN_ADDRESS_WORD = 6;
__asm__(".pushsection .text\n"
        ".globl swap_stacks\n"
        ".hidden swap_stacks\n"
        "swap_stacks:\n"
        "push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15\n"
        "mov %rsp, (%rdi)\n"
        "mov %rsi, %rsp\n"
        "pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp\n"
        "ret\n"
        ".popsection\n");
#elif defined(__aarch64__)
constexpr size_t FRAME_WORDS = 20;
constexpr size_t RETURN_ADDRESS_WORD = 1;
__asm__(".pushsection .text\n"
        ".globl swap_stacks\n"
        ".hidden swap_stacks\n"
        ".balign 4\n"
        "swap_stacks:\n"
        "stp x29, x30, [sp, -160]!\n"
        "stp x19, x20, [sp, 16]; stp x21, x22, [sp, 32]; stp x23, x24, [sp, 48]\n"
        "stp x25, x26, [sp, 64]; stp x27, x28, [sp, 80]; stp d8, d9, [sp, 96]\n"
        "stp d10, d11, [sp, 112]; stp d12, d13, [sp, 128]; stp d14, d15, [sp, 144]\n"
        "mov x2, sp; str x2, [x0]; mov sp, x1\n"
        "ldp x19, x20, [sp, 16]; ldp x21, x22, [sp, 32]; ldp x23, x24, [sp, 48]\n"
        "ldp x25, x26, [sp, 64]; ldp x27, x28, [sp, 80]; ldp d8, d9, [sp, 96]\n"
        "ldp d10, d11, [sp, 112]; ldp d12, d13, [sp, 128]; ldp d14, d15, [sp, 144]\n"
        "ldp x29, x30, [sp], 160\n"
        "ret\n"
        ".popsection\n");
#else
#error "the stand-in driver runs on x86-64 and AArch64"
#endif

namespace fake
{
namespace
{

constexpr size_t STACK_BYTES = size_t{128} << 10;

fiber *switched_from;
void (*fiber_entry)();

void finish_switch(void *fake_stack)
{
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(fake_stack, &switched_from->stack,
                                        &switched_from->stack_size);
}

void enter()
{
    finish_switch(nullptr);
    fiber_entry();
}

/* One mapping for all, since the fault tests start thousands of processes. */
char *map_stacks()
{
    const size_t size = MAX_BLOCK_THREADS * STACK_BYTES;
    void *memory = mmap(nullptr, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        misuse("no memory for the threads' stacks");
    madvise(memory, size, MADV_NOHUGEPAGE);
    return static_cast<char *>(memory);
}

} // namespace

void start_fiber(fiber &self, void (*entry)())
{
    static char *const stacks = map_stacks();
    static size_t started;
    char *stack = stacks + started * STACK_BYTES;

    /* Stacks that all began at one offset in a page would evict each other from the cache. */
    const size_t stagger = started++ % 32 * 320;
    void **frame = reinterpret_cast<void **>(stack + STACK_BYTES - stagger) - FRAME_WORDS;
    frame[RETURN_ADDRESS_WORD] = reinterpret_cast<void *>(enter);
    fiber_entry = entry;
    self = fiber{static_cast<void *>(frame), stack, STACK_BYTES};
}

void switch_fiber(fiber &from, fiber &to)
{
    void *fake_stack = nullptr;
    switched_from = &from;
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(&fake_stack, to.stack, to.stack_size);
    swap_stacks(&from.stack_pointer, to.stack_pointer);
    finish_switch(fake_stack);
}

} // namespace fake
