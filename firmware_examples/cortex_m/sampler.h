/* A double buffer: the timer interrupt fills one window while the main loop reads the other. */
#ifndef SAMPLER_H
#define SAMPLER_H

#include <stddef.h>
#include <stdint.h>

#include "motor.h"

#ifndef MOTOR_WINDOW
#error "This model was trained on a table. The monitor needs one trained on recordings, with --window."
#endif

typedef struct {
    uint32_t number; /* counts dropped windows too, so a gap shows an overrun */
    int16_t samples[MOTOR_WINDOW * MOTOR_N_CHANNELS];
} window_t;

void sampler_start(void);

/* Sleeps until a window is full. Nothing writes to it until it is released. NULL when the signal has ended. */
const window_t *sampler_wait(void);
void sampler_release(void);

/* The windows completed so far, dropped or not. */
uint32_t sampler_windows(void);

#endif
