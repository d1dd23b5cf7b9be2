/* The core's vectors, and the way from reset to main. The addresses come from sections.ld. */
#include <string.h>

#include "board.h"

#define AIRCR REGISTER(0xE000ED0C)
#define AIRCR_RESET_REQUEST 0x05FA0004u
#define CPACR REGISTER(0xE000ED88)
#define CPACR_FPU_AND_HELIUM (0xFu << 20)

extern char stack_top[], data_image[], data_start[], data_end[], bss_start[], bss_end[];
int main(void);

static void restart(void)
{
    __asm__ volatile("dsb" ::: "memory");
    AIRCR = AIRCR_RESET_REQUEST;
    for (;;) {
    }
}

static void on_fault(void)
{
    board_print("FAULT\r\n");
    restart();
}

void on_reset(void)
{
#ifdef __ARM_FP
    CPACR |= CPACR_FPU_AND_HELIUM;
    __asm__ volatile("dsb\n\tisb" ::: "memory");
#endif
    memcpy(data_start, data_image, (uintptr_t)data_end - (uintptr_t)data_start);
    memset(bss_start, 0, (uintptr_t)bss_end - (uintptr_t)bss_start);
    main();
    restart();
}

__attribute__((section(".core_vectors"), used)) static const struct {
    void *stack;
    handler_t reset, nmi, hard_fault, never_enabled[11], systick;
} core_vectors = {stack_top, on_reset, on_fault, on_fault, {0}, on_timer};
