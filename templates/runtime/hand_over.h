/* ---- Hand-over between an interrupt, which fills one of two slots, and the main loop, which reads the other.
 * The interrupt may come at any instruction of the main loop, but not the reverse. While `reading` is set it leaves
 * `newest` and `waiting` alone, so neither side needs a lock. ---- */

/** What name_start returns. */
#define NAME_STARTED 0
#define NAME_WRONG_RATE 1 /* the model cannot take this sampling rate; the stream ignores all samples */

typedef struct {
    volatile uint32_t missed;
    volatile uint8_t newest; /* the slot that was last filled */
    volatile bool waiting, reading;
} name_hand_over_t;

NAME_INLINE void name_hand_over_start(name_hand_over_t *slots)
{
    slots->missed = 0U;
    slots->newest = 0U;
    slots->waiting = false;
    slots->reading = false;
}
NAME_INLINE int name_slot_to_fill(const name_hand_over_t *slots) { return 1 - (int)slots->newest; }

/* Hands over the slot just filled, in place of any that still waits. While the main loop reads the other slot that
 * cannot be done: it then counts `lost` verdicts as missed, and returns false. */
NAME_INLINE bool name_hand_over(name_hand_over_t *slots, uint32_t lost)
{
    const bool handed = !slots->reading;
    slots->missed = slots->missed + (handed ? (slots->waiting ? 1U : 0U) : lost);
    if (handed) {
        slots->newest = (uint8_t)name_slot_to_fill(slots);
        slots->waiting = true;
    }
    return handed;
}

/* A call that no compiler can see through, so that none moves an access of what is shared across it. */
static inline void name_touch(void *shared) { (void)shared; }
NAME_INLINE void name_fence(void *shared) { void (*const volatile call)(void *) = name_touch; call(shared); }

/* The main loop reads the slot that name_take_slot returns until it calls name_release_slot. */
NAME_INLINE int name_take_slot(name_hand_over_t *slots)
{
    slots->reading = true;
    slots->waiting = false;
    name_fence(slots);
    return slots->newest;
}
NAME_INLINE void name_release_slot(name_hand_over_t *slots) { name_fence(slots); slots->reading = false; }

/** Whether a verdict waits. */
static inline bool name_ready(const name_stream_t *stream) { return stream->slots.waiting; }

/** How many verdicts were lost since name_start, because the main loop came too late or took too long. */
static inline uint32_t name_missed(const name_stream_t *stream)
{
    uint32_t missed;
    do { missed = stream->slots.missed; } while (missed != stream->slots.missed); /* a small core reads it in parts */
    return missed;
}

/* What name_verdict gives when none waits. */
NAME_INLINE name_result_t name_no_verdict(void)
{
    const name_result_t none = {NAME_UNKNOWN, 0, NAME_INVALID, 0, 0};
    return none;
}
