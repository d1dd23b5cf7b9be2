/* Unicorn hooks that count instructions and follow the stack pointer. Unicorn's functions come as
   pointers, so this builds without its headers and links to nothing. */
#include <stddef.h>
#include <stdint.h>

enum { UC_HOOK_CODE = 1 << 2, UC_HOOK_BLOCK = 1 << 3 };

typedef int hook_add_t(void *engine, size_t *handle, int type, void *hook, void *context, uint64_t begin,
                       uint64_t end, ...);

typedef struct {
    uint64_t instructions, limit;
    uint32_t lowest_stack, code_start, code_size;
    int is_thumb, stack_register;
    const uint8_t *code;
    int (*reg_read)(void *engine, int id, void *value);
    int (*emu_stop)(void *engine);
} meter_t;

/* Counts whole blocks, because the hook for single instructions misses those that an IT block skips.
   In both Thumb and RISC-V, the first halfword tells whether an instruction has a second. */
static void count_block(void *engine, uint64_t address, uint32_t size, meter_t *meter)
{
    uint32_t at = (uint32_t)address - meter->code_start, count = 0;
    const uint32_t end = at + size;
    for (; at < end && at < meter->code_size; count++) {
        const int is_wide = meter->is_thumb ? meter->code[at + 1] >= 0xE8 : (meter->code[at] & 3) == 3;
        at += is_wide ? 4 : 2;
    }
    meter->instructions += count;
    if (meter->instructions > meter->limit) meter->emu_stop(engine);
}

/* Runs at every instruction: a frame can come and go within one block, and need not be written to. */
static void follow_stack(void *engine, uint64_t address, uint32_t size, meter_t *meter)
{
    uint32_t stack;
    (void)address;
    (void)size;
    meter->reg_read(engine, meter->stack_register, &stack);
    if (stack < meter->lowest_stack) meter->lowest_stack = stack;
}

#ifdef _WIN32
__declspec(dllexport)
#endif
int edgesvm_attach(void *engine, hook_add_t *hook_add, meter_t *meter, int watch_stack)
{
    size_t handle;
    /* A range that ends before it begins means every address. */
    const int error = hook_add(engine, &handle, UC_HOOK_BLOCK, (void *)count_block, meter, 1, 0);
    if (error || !watch_stack) return error;
    return hook_add(engine, &handle, UC_HOOK_CODE, (void *)follow_stack, meter, 1, 0);
}
