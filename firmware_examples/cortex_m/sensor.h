#ifndef SENSOR_H
#define SENSOR_H

#include <stdbool.h>
#include <stdint.h>

/* Called in the timer interrupt. Writes one sample of each channel, or returns false if the signal has ended. */
bool sensor_read(int16_t *channels);

#endif
