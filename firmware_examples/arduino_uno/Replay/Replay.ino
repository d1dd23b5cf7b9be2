/* Runs the self-test, classifies the rows or windows in replay.h, and says how much RAM that took. */
#include <avr/sleep.h>
#include <motor.h>
#include <replay.h>

/* These lie on the stack, which the compiler's memory report leaves out. The rest needs about 650 bytes. */
#ifdef MOTOR_WINDOW
static const long BUFFER_BYTES = 4L * MOTOR_N_FEATURES + sizeof replay[0] + sizeof(motor_workspace_t);
#else
static const long BUFFER_BYTES = 4L * MOTOR_N_FEATURES;
#endif
static_assert(BUFFER_BYTES <= 1400, "An Uno has no RAM for this. Use a shorter window, or fewer channels or columns.");

extern uint8_t __heap_start;
static const uint8_t PAINT = 0xA5;

/* Marks the free RAM, so that the deepest that the stack went can be found afterwards. */
static void paint_free_ram()
{
    for (volatile uint8_t *at = &__heap_start; (uintptr_t)at < SP; ++at) {
        *at = PAINT;
    }
}

static int ram_used()
{
    const volatile uint8_t *at = &__heap_start;
    while (*at == PAINT) {
        ++at;
    }
    return (RAMEND - RAMSTART + 1) - (at - &__heap_start);
}

static void print_field(const __FlashStringHelper *title, long value)
{
    Serial.print(title);
    Serial.print(value);
}

/* This and classify() are never inlined, so that each can use the other's stack. */
__attribute__((noinline)) static bool passes_self_test()
{
    const int stage = motor_self_test();
    if (stage == MOTOR_SELF_TEST_PASSED) {
        Serial.println(F("self-test passed"));
    } else {
        print_field(F("self-test FAILED at stage "), stage);
        Serial.println();
    }
    return stage == MOTOR_SELF_TEST_PASSED;
}

__attribute__((noinline)) static motor_result_t classify(int number)
{
#ifdef MOTOR_WINDOW
    int16_t samples[MOTOR_WINDOW * MOTOR_N_CHANNELS];
    motor_workspace_t workspace;
    memcpy_P(samples, replay[number], sizeof samples); /* REPLACE with your ADC */
    return motor_diagnose(samples, &workspace);
#else
    float x[MOTOR_N_FEATURES];
    memcpy_P(x, replay[number], sizeof x); /* REPLACE with your measurements */
    return motor_predict(x);
#endif
}

static void report(int number)
{
    Serial.flush(); /* keeps the serial interrupt out of the timing */
    const unsigned long start = micros();
    const motor_result_t result = classify(number);
    const unsigned long elapsed = micros() - start;

    char name[MOTOR_CLASS_NAME_BYTES];
    Serial.print(number);
    print_field(F(": label="), result.label);
    print_field(F(" reason="), result.reason);
    print_field(F(" margin="), result.margin);
    print_field(F(" novelty="), result.novelty);
    print_field(F(" us="), elapsed);
    Serial.print(' ');
    Serial.println(motor_class_name(result.label, name));
}

void setup()
{
    paint_free_ram();
    Serial.begin(115200);
    Serial.println(F("model " MOTOR_MODEL_HASH));
    if (passes_self_test()) {
        for (int number = 0; number < REPLAY_COUNT; ++number) {
            report(number);
        }
        print_field(F("end of the replay; bytes of RAM used, with the stack: "), ram_used());
        Serial.println();
    }
    Serial.flush();
}

/* Sleeps for good, which also stops the emulator. */
void loop()
{
    noInterrupts();
    sleep_mode();
}
