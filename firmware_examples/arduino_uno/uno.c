/*
 * An Uno in simavr: runs the flash image on standard input, and copies its serial port to standard output.
 * The simavr command would do, but it recolours the output, and after a crash it waits on a network port.
 */
#include <stdint.h>
#include <stdio.h>

/* From libsimavr, whose headers are a separate package. */
typedef struct avr_t avr_t;
typedef struct avr_irq_t avr_irq_t;
avr_t *avr_make_mcu_by_name(const char *name);
int avr_init(avr_t *avr);
void avr_loadcode(avr_t *avr, uint8_t *code, uint32_t size, uint32_t address);
int avr_ioctl(avr_t *avr, uint32_t request, void *argument);
avr_irq_t *avr_io_getirq(avr_t *avr, uint32_t request, int index);
void avr_irq_register_notify(avr_irq_t *irq, void (*notify)(avr_irq_t *, uint32_t, void *), void *argument);
int avr_run(avr_t *avr);

#define UART0_REQUEST(kind) ('u' << 24 | 'a' << 16 | (kind) << 8 | '0')
enum { UART_SET_FLAGS = UART0_REQUEST('s'), UART_IRQS = UART0_REQUEST('r'), UART_OUTPUT = 1 };
enum { DONE = 6, CRASHED = 7 };

static void on_serial(avr_irq_t *irq, uint32_t byte, void *stream)
{
    (void)irq;
    fputc((int)byte, stream);
    if (byte == '\n') {
        fflush(stream);
    }
}

int main(void)
{
    static uint8_t flash[32768];
    uint32_t no_echo_or_naps = 0;
    avr_t *const avr = avr_make_mcu_by_name("atmega328p");
    avr_init(avr);
    avr_loadcode(avr, flash, (uint32_t)fread(flash, 1, sizeof flash, stdin), 0);
    avr_ioctl(avr, UART_SET_FLAGS, &no_echo_or_naps);
    avr_irq_register_notify(avr_io_getirq(avr, UART_IRQS, UART_OUTPUT), on_serial, stdout);

    int state;
    do {
        state = avr_run(avr);
    } while (state != DONE && state != CRASHED);
    if (state == CRASHED) {
        fputs("The firmware crashed.\n", stderr);
    }
    return state == CRASHED;
}
