#include "sampler.h"

#include <stdatomic.h>

#include "board.h"
#include "sensor.h"

/* The rate of the training recordings. At any other, the model sees a shifted spectrum. */
#if defined(RATE_HZ)
#elif defined(MOTOR_RATE_HZ)
#define RATE_HZ MOTOR_RATE_HZ
#else
#error "The model was trained without --rate. Give the rate of its recordings: make RATE=8000"
#endif
_Static_assert((uint32_t)RATE_HZ >= 1, "The timer cannot run at less than 1 Hz");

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
    board_start_timer((uint32_t)(RATE_HZ + 0.5));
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
