/* The least firmware that uses a model's stream. Each call is one of its steps, so each is measured apart. */
#include "model.h"

enum { START, PUSH, VERDICT, COMMISSION = -1 }; /* as in stream_script.py */

typedef struct {
    int32_t action, count;
    uint32_t n_arguments;
    union {
        int32_t rpm;
        model_machine_t machine;
        uint32_t words[5];
    } given;
    int16_t samples[2]; /* and on, to the end of the row */
} step_t;

static model_stream_t stream;

#ifdef MODEL_LOADED
#include "blob.h"
static model_model_t loaded;
#endif

#ifdef MODEL_N_SPHERES
static model_unit_t unit;
static uint8_t saved[MODEL_SAVED_BYTES];

/* Never run: it links what a firmware calls to learn, and to keep what it has learned. */
static __attribute__((noinline)) int model_commission(uint8_t *bytes)
{
    model_observation_t frame;
    model_observe_stream(&stream, &frame);
    (void)model_learn(&unit, &frame);
    (void)model_teach(&unit, &frame, (const char *)bytes);
    model_finish_learning(&unit);
    (void)model_forget(&unit, (const char *)bytes);
    model_save(&unit, bytes);
    return model_restore(&unit, bytes, MODEL_SAVED_BYTES);
}
#endif

void edgesvm_entry(const void *input, int32_t *output)
{
    const step_t *const step = (const step_t *)input;
    if (step->count > 0) {
#ifdef MODEL_TURNS
        (void)model_set_speed(&stream, step->given.rpm);
#endif
        model_push(&stream, &step->samples[0], (size_t)step->count);
    } else if (step->action == VERDICT) {
#ifdef MODEL_N_SPHERES
        model_observation_t frame;
        model_observe_stream(&stream, &frame);
        output[0] = frame.result.label;
        output[1] = model_assess(&unit, &frame).level;
    } else if (step->action == COMMISSION) {
        output[0] = model_commission(saved);
#elif defined(MODEL_LOADED)
        output[0] = model_verdict(&loaded, &stream).label;
#else
        output[0] = model_verdict(&stream).label;
#endif
    } else {
#ifdef HAS_LEARNED
        model_restore_exported(&unit, saved);
#endif
#ifdef MODEL_LOADED
        output[0] = MODEL_UNKNOWN - (model_is_loaded(&loaded) ? MODEL_LOADED : model_load(&loaded, blob, BLOB_BYTES));
#endif
#if defined(MODEL_LOADED) && defined(MODEL_TURNS)
        output[1] = model_start(&loaded, &stream, &step->given.machine);
#else
        output[1] = model_start(&stream, &step->given.machine);
#endif
    }
}
