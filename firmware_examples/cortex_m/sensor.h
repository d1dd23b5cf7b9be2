#ifndef SENSOR_H
#define SENSOR_H

#include <stdbool.h>
#include <stdint.h>

/* The rate of the training recordings. At any other, the model sees a shifted spectrum. */
extern const uint32_t sensor_rate_hz;

/* Called in the timer interrupt. Writes one sample of each channel, or returns false if the signal has ended. */
bool sensor_read(int16_t *channels);

#endif
