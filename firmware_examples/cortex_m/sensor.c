#include "sensor.h"

#include "motor.h"
#include "replay.h"

#if defined(RATE_HZ)
const uint32_t sensor_rate_hz = RATE_HZ;
#elif defined(REPLAY_RATE_HZ)
const uint32_t sensor_rate_hz = REPLAY_RATE_HZ;
#else
#error "The model was trained without --rate. Give the rate of its recordings: make RATE=8000"
#endif

/* ==== REPLACE THIS FUNCTION with your ADC ====
 * Write MOTOR_N_CHANNELS values, in the order and at the scale that the top of motor.h gives, and return true. */
bool sensor_read(int16_t *channels)
{
    static uint32_t step;
    if (step == REPLAY_COUNT * MOTOR_WINDOW) {
        return false;
    }
    for (unsigned channel = 0; channel < MOTOR_N_CHANNELS; ++channel) {
        channels[channel] = replay[step / MOTOR_WINDOW][step % MOTOR_WINDOW * MOTOR_N_CHANNELS + channel];
    }
    ++step;
    return true;
}
