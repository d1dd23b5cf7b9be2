/* ---- Vibration velocity. Halvers bring the rate below 9.6 kHz, and a low-pass cuts above the band and brings it below
 * 4.8 kHz. More halvers then take off the velocity's energy an octave at a time, until under 120 Hz are left. Only at
 * that rate, once a tick, does a high-pass cut below 10 Hz. Accelerations are counts in Q8, and stay below 2^24.3. ---- */

/** name_velocity_read gives nanometres a second, or NAME_NO_VELOCITY. */
#define NAME_MM_S INT32_C(1000000)
#define NAME_NO_VELOCITY (-1)

#define NAME_MOST_HALVERS 13 /* at 1 MHz */
#define NAME_MOST_REACH 31   /* of the low-pass, to either side of its middle tap */
#define NAME_LINE ((2 * NAME_MOST_REACH) + 1)

typedef struct { int32_t held, previous, carry; } name_halver_t;

/* A high-pass of second order. It feeds back the sum of its output and the sum of that, with weights in Q13. */
typedef struct {
    int32_t sum, sum_of_sums;
    int16_t gain, damping, pull;
    int16_t blend; /* of the second sum into the output, which puts a notch below the band */
} name_section_t;

/** A meter of one channel's velocity. Its fields are private. */
typedef struct {
    uint8_t channel, above, depth; /* halvers before the low-pass, and after it */
    uint8_t stride, reach, phase, newest, filling, settling;
    uint16_t taken_above, taken_within; /* each bit says whether a halver holds half of a pair */
    uint32_t rate, range;               /* the range is 0 unless started */
    uint32_t waiting;                   /* samples until there is a reading */
    int32_t level, count;
    int64_t energy, tick_energy; /* sums of squares of velocity, in quarters of a count times a step of the low-pass */
    name_section_t sections[3];
    name_halver_t halvers[NAME_MOST_HALVERS];
    int16_t taps[NAME_MOST_REACH + 1]; /* in Q13, from the middle out */
    int16_t line[2 * NAME_LINE];       /* a ring held twice, so that any stretch of it lies in a row */
} name_velocity_t;

/* The step response so many half samples from its middle. `pace` is a sample in periods of the band's top, in Q12. */
NAME_NOINLINE int32_t name_step_response_at(int32_t halves, int32_t pace)
{
    const int32_t place = name_min(name_max(halves, -halves) * pace, NAME_STEP_END);
    const int32_t before = NAME_READ(name_step_response[place >> 8]), after = NAME_READ(name_step_response[(place >> 8) + 1]);
    const int32_t size = before + (((after - before) * (place & 255)) >> 8);
    return (halves < 0) ? -size : size;
}

/* The same in Q13, over the stride, and with the treble that halvers have taken put back. */
NAME_NOINLINE int32_t name_lifted_response(const name_velocity_t *meter, int32_t halves, int32_t pace)
{
    const int32_t here = name_step_response_at(halves, pace);
    const int32_t bend = (name_step_response_at(halves + 2, pace) + name_step_response_at(halves - 2, pace)) - (2 * here);
    const int32_t lift = (meter->above == 0U) ? INT32_C(0) : name_min(5 + (int32_t)meter->above, 7);
    return ((128 * here) - (lift * bend)) / (512 * (int32_t)meter->stride);
}

/* A tap is the response's rise over a stride, so the sum of the outputs is the integral of the band-limited input. */
NAME_INLINE void name_design_low_pass(name_velocity_t *meter)
{
    const int32_t pace = name_min((int32_t)(((NAME_METER_TOP_HZ * 4096U) << meter->above) / meter->rate), 4096 / 3);
    const int32_t stride = meter->stride;
    meter->reach = (uint8_t)(((NAME_STEP_END / pace) + stride + ((meter->above > 0U) ? 2 : 0)) / 2);
    for (int32_t i = 0; i <= (int32_t)meter->reach; ++i) {
        meter->taps[i] = (int16_t)(name_lifted_response(meter, (2 * i) + stride, pace)
                                   - name_lifted_response(meter, (2 * i) - stride, pace));
    }
}

NAME_NOINLINE int16_t name_ratio_q13(int32_t part, int32_t whole) { return (int16_t)(((int64_t)part * 8192) / whole); }

/* The bilinear transform, with tan(x) = x (15 - x^2) / (15 - 6 x^2). */
NAME_INLINE void name_design_high_pass(name_velocity_t *meter, uint32_t period)
{
    const int32_t angle = (int32_t)((NAME_METER_BOTTOM * period) / meter->rate), square = (angle * angle) >> 13;
    const int32_t tangent = (angle * (INT32_C(122880) - square)) / (INT32_C(122880) - (6 * square));
    for (int i = 0; i < 3; ++i) {
        const int32_t pole = (tangent * (int32_t)NAME_READ(name_poles[i].frequency)) >> 13;
        const int32_t zero = (tangent * (int32_t)NAME_READ(name_poles[i].notch)) >> 13;
        const int32_t damping = (int32_t)NAME_READ(name_poles[i].damping);
        const int32_t divisor = (INT32_C(1) << 26) + (pole * (pole + damping)), rise = (INT32_C(1) << 26) + (zero * zero);
        meter->sections[i].gain = name_ratio_q13(rise, divisor);
        meter->sections[i].damping = name_ratio_q13(2 * damping * pole, divisor);
        meter->sections[i].pull = name_ratio_q13(4 * pole * pole, divisor);
        meter->sections[i].blend = name_ratio_q13(4 * zero * zero, rise);
    }
}

/** Starts a meter on a channel, or restarts it after a gap. `range_mm_s2` is the acceleration that 32,768 counts stand
 * for. A rate or range of 0 means that of the training recordings. False if one is then unknown, or cannot be right. */
static inline bool name_velocity_start(name_velocity_t *meter, int channel, uint32_t rate_hz, uint32_t range_mm_s2)
{
    const uint32_t rate = (rate_hz != 0U) ? rate_hz : NAME_METER_RATE;
    for (size_t i = 0U; i < sizeof(*meter); ++i) { ((volatile uint8_t *)meter)[i] = 0U; } /* never a call to memset */
    if ((channel >= 0) && (channel < NAME_N_CHANNELS) && (rate >= NAME_METER_LOWEST_RATE) && (rate <= NAME_METER_MOST_RATE)) {
        const uint32_t range = (range_mm_s2 != 0U) ? range_mm_s2 : NAME_READ(name_ranges[channel]);
        meter->channel = (uint8_t)channel;
        meter->rate = rate;
        meter->range = (range <= NAME_METER_MOST_RANGE) ? range : 0U;
        meter->waiting = (3U * rate) / 4U;
        while ((rate >> meter->above) >= 9600U) { ++meter->above; }
        meter->stride = (uint8_t)name_max((int32_t)((rate >> meter->above) / 2400U), 1);
        uint32_t period = (uint32_t)meter->stride << meter->above; /* samples in a tick */
        while (rate >= (120U * period)) {
            period *= 2U;
            ++meter->depth;
        }
        name_design_low_pass(meter);
        name_design_high_pass(meter, period);
        meter->filling = (uint8_t)((((2U * (uint32_t)meter->reach) << meter->above) / period) + 5U);
        meter->settling = (uint8_t)(rate / (2U * period));
    }
    return meter->range != 0U;
}

/* Daubechies' four taps, as (11, 19, 5, -3) / 32, split velocity into two bands that keep its energy. Applied to
 * acceleration they are (11, 30, 24, 2, -3) / 64 for the lower band's acceleration, which this returns, and
 * (-3, -8, 11) / 32 for the upper band's velocity. */
NAME_INLINE int32_t name_lower_half(name_halver_t *halver, int32_t newest)
{
    const int32_t low = (11 * newest) + (30 * halver->held) + halver->carry;
    halver->carry = ((24 * newest) + (2 * halver->held)) - (3 * halver->previous);
    halver->previous = newest;
    return low >> 6;
}

/* Until the filters are full, their output is taken for the sensor's offset. Or gravity would arrive as a blow. */
NAME_NOINLINE void name_meter_tick(name_velocity_t *meter, int32_t acceleration)
{
    if (meter->filling > 0U) {
        --meter->filling;
        meter->level = acceleration;
    }
    int32_t value = acceleration - meter->level;
    NAME_ROLLED
    for (name_section_t *section = meter->sections; section != &meter->sections[3]; section = &section[1]) {
        const int64_t fed_back = ((int64_t)section->damping * section->sum) + ((int64_t)section->pull * section->sum_of_sums);
        const int32_t high = (int32_t)((((int64_t)section->gain * value) - fed_back) >> 13);
        value = high + (int32_t)(((int64_t)section->blend * section->sum_of_sums) >> 13);
        section->sum += high;
        section->sum_of_sums += section->sum;
    }
    const int32_t velocity = meter->sections[2].sum >> (6U - meter->depth); /* below 2^26 */
    if (meter->settling > 0U) {
        --meter->settling;
    } else {
        meter->energy += meter->tick_energy + (((int64_t)velocity * velocity) << meter->depth);
        ++meter->count;
        if ((meter->energy >= (INT64_C(1) << 62)) || (meter->count == (INT32_C(1) << 30))) { /* long unread */
            meter->energy >>= 1;
            meter->count >>= 1;
        }
    }
    meter->tick_energy = 0;
}

/* The taps' sizes add up to less than 2^14, so the sum is below 2^29. */
NAME_INLINE int32_t name_low_pass(const name_velocity_t *meter)
{
    const int16_t *const middle = &meter->line[(meter->newest + NAME_LINE) - meter->reach];
    const int16_t *tap = &meter->taps[meter->reach], *early = &middle[-(int)meter->reach], *late = &middle[meter->reach];
    int32_t sum = (int32_t)meter->taps[0] * middle[0];
    NAME_ROLLED
    do {
        sum += ((int32_t)*early + *late) * *tap;
        early = &early[1];
        late = &late[-1];
        tap = &tap[-1];
    } while (tap != meter->taps);
    return sum >> 5;
}

NAME_NOINLINE void name_meter_step(name_velocity_t *meter)
{
    name_halver_t *halver = &meter->halvers[meter->above];
    int32_t value = name_low_pass(meter);
    unsigned octave = 0U;
    for (unsigned held = meter->taken_within; (held & 1U) != 0U; held >>= 1) {
        const int32_t high = ((11 * halver->previous) - (8 * halver->held)) - (3 * value);
        const int32_t velocity = high >> (11U - octave); /* below 2^23 */
        meter->tick_energy += (int64_t)velocity * (velocity * (INT32_C(2) << octave));
        value = name_lower_half(halver, value);
        halver = &halver[1];
        ++octave;
    }
    if (octave < meter->depth) {
        halver->held = value;
        ++meter->taken_within;
    } else {
        meter->taken_within = 0U;
        name_meter_tick(meter, value);
    }
}

NAME_INLINE void name_meter_take(name_velocity_t *meter, int16_t counts)
{
    meter->newest = (meter->newest == (NAME_LINE - 1)) ? 0U : (uint8_t)(meter->newest + 1U);
    meter->line[meter->newest] = counts;
    meter->line[meter->newest + NAME_LINE] = counts;
    ++meter->phase;
    if (meter->phase == meter->stride) {
        meter->phase = 0U;
        name_meter_step(meter);
    }
}

/** Takes the same blocks as name_push. It must neither interrupt name_velocity_read nor be interrupted by it. */
static inline void name_velocity_push(name_velocity_t *meter, const int16_t *samples, size_t count)
{
    if (meter->range != 0U) {
        const size_t channel = meter->channel;
        const name_halver_t *const end = &meter->halvers[meter->above];
        unsigned taken = meter->taken_above;
        for (size_t i = 0U; i < count; ++i) {
            name_halver_t *halver = meter->halvers;
            int32_t value = (int32_t)samples[(i * (size_t)NAME_N_CHANNELS) + channel] * 256;
            for (unsigned held = taken; (held & 1U) != 0U; held >>= 1) {
                value = name_lower_half(halver, value);
                halver = &halver[1];
            }
            if (halver != end) {
                halver->held = value;
                ++taken;
            } else {
                taken = 0U;
                name_meter_take(meter, (int16_t)name_saturate((value + 128) >> 8, 16));
            }
        }
        meter->taken_above = (uint16_t)taken;
        meter->waiting = (count < meter->waiting) ? (meter->waiting - (uint32_t)count) : 0U;
    }
}

/** The velocity's RMS since the last reading. There is none until a quarter of a second has been measured, and
 * measuring begins half a second after the start. */
static inline int32_t name_velocity_read(name_velocity_t *meter)
{
    int64_t reading = NAME_NO_VELOCITY;
    if ((meter->range != 0U) && (meter->waiting == 0U)) {
        const int64_t steps = (int64_t)meter->count << meter->depth;
        const int64_t square = ((meter->energy / steps) * 256) + (((meter->energy % steps) * 256) / steps);
        int32_t root = 0; /* in Q6 */
        for (int32_t bit = INT32_C(1) << 29; bit != 0; bit >>= 1) {
            root += (((int64_t)(root + bit) * (root + bit)) <= square) ? bit : 0;
        }
        const int64_t divisor = ((int64_t)meter->rate << 29) / (NAME_MM_S * ((int32_t)meter->stride << meter->above));
        reading = ((int64_t)root * (int64_t)meter->range * 256) / divisor;
        meter->energy = 0;
        meter->count = 0;
        meter->waiting = meter->rate / 4U;
    }
    return (reading < INT32_MAX) ? (int32_t)reading : INT32_MAX;
}
