#include "sampler.h"

#include <stdatomic.h>

#include "board.h"
#include "sensor.h"

static window_t buffers[2];
static window_t *_Atomic full; /* set by the interrupt, cleared by the main loop */
static _Atomic uint32_t completed;
static _Atomic bool ended;

void on_timer(void)
{
    static unsigned filling, step;
    window_t *const window = &buffers[filling];

    if (ended || !sensor_read(&window->samples[step * MOTOR_N_CHANNELS])) {
        ended = true;
        return;
    }
    if (++step < MOTOR_WINDOW) {
        return;
    }
    step = 0;
    window->number = completed;
    completed = window->number + 1;
    /* If the main loop still holds the other buffer, this window is dropped whole, by filling it again. */
    if (full == NULL) {
        full = window;
        filling ^= 1;
    }
}

void sampler_start(void)
{
    board_start_timer(sensor_rate_hz);
}

const window_t *sampler_wait(void)
{
    /* A tick between the test and the sleep costs one period: the next tick wakes the core. */
    while (full == NULL && !ended) {
        __asm__ volatile("wfi");
    }
    return full;
}

void sampler_release(void)
{
    full = NULL;
}

uint32_t sampler_windows(void)
{
    return completed;
}
