/* The micro:bit's nRF51822. It has no SysTick, so TIMER0 paces the samples. */
#include "board.h"

#define CLOCK_START_CRYSTAL REGISTER(0x40000000)
#define GPIO_OUTSET REGISTER(0x50000508)
#define GPIO_DIRSET REGISTER(0x50000518)
#define UART_STARTTX REGISTER(0x40002008)
#define UART_TXDRDY REGISTER(0x4000211C)
#define UART_ENABLE REGISTER(0x40002500)
#define UART_PSELTXD REGISTER(0x4000250C)
#define UART_TXD REGISTER(0x4000251C)
#define UART_BAUDRATE REGISTER(0x40002524)
#define TIMER_START REGISTER(0x40008000)
#define TIMER_COMPARE0 REGISTER(0x40008140)
#define TIMER_SHORTS REGISTER(0x40008200)
#define TIMER_INTENSET REGISTER(0x40008304)
#define TIMER_BITMODE REGISTER(0x40008508)
#define TIMER_PRESCALER REGISTER(0x40008510)
#define TIMER_CC0 REGISTER(0x40008540)
#define NVIC_ISER REGISTER(0xE000E100)

enum { TX_PIN = 24, UART_ON = 4, BAUD_115200 = 0x01D7E000 };
enum { TIMER_IRQ = 8, TIMER_HZ = 16000000, TIMER_32_BITS = 3, CLEAR_AT_COMPARE0 = 1, INTERRUPT_AT_COMPARE0 = 1 << 16 };

static void on_timer0(void)
{
    TIMER_COMPARE0 = 0;
    on_timer();
}

__attribute__((section(".device_vectors"), used)) static const handler_t device_vectors[] = {
    [TIMER_IRQ] = on_timer0,
};

void board_start_serial(void)
{
    CLOCK_START_CRYSTAL = 1;
    GPIO_OUTSET = 1u << TX_PIN;
    GPIO_DIRSET = 1u << TX_PIN;
    UART_ENABLE = UART_ON;
    UART_PSELTXD = TX_PIN;
    UART_BAUDRATE = BAUD_115200;
    UART_STARTTX = 1;
}

void board_print(const char *text)
{
    for (; *text != '\0'; ++text) {
        UART_TXDRDY = 0;
        UART_TXD = (uint8_t)*text;
        while (!UART_TXDRDY) {
        }
    }
}

void board_start_timer(uint32_t hertz)
{
    TIMER_BITMODE = TIMER_32_BITS;
    TIMER_PRESCALER = 0;
    TIMER_CC0 = (TIMER_HZ + hertz / 2) / hertz;
    TIMER_SHORTS = CLEAR_AT_COMPARE0;
    TIMER_INTENSET = INTERRUPT_AT_COMPARE0;
    NVIC_ISER = 1u << TIMER_IRQ;
    TIMER_START = 1;
}
