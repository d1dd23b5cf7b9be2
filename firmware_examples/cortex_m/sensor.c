#include "sensor.h"

#include "motor.h"
#include "replay.h"

/* ==== REPLACE THIS FUNCTION with your ADC, or give make your own file as SENSOR ====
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
