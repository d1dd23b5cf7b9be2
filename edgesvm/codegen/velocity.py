"""The Image of the velocity meter."""

import numpy as np

from edgesvm.codegen.image import Array, Constant, Datum, Records, Stage
from edgesvm.dsp import meter, velocity


def velocity_stage(rate: float | None, ranges: list[int]) -> Stage:
    """A rate of None, or a range of 0, is for the firmware to give."""
    poles = dict(zip(("frequency", "notch", "damping"), meter.SECTIONS.T, strict=True))
    wide = (
        ("METER_RATE", round(rate or 0), "of the training recordings"),
        ("METER_LOWEST_RATE", velocity.LOWEST_RATE, ""),
        ("METER_MOST_RATE", velocity.MOST_RATE, ""),
        ("METER_MOST_RANGE", velocity.MOST_RANGE, ""),
        ("METER_TOP_HZ", meter.TOP_HZ, ""),
        ("METER_BOTTOM", meter.BOTTOM, "pi * 10 Hz in Q13"),
    )
    data: list[Datum] = [
        *(Constant(name, f"UINT32_C({value})", comment) for name, value, comment in wide),
        Constant("STEP_END", 256 * (len(meter.STEP) - 1), "the last point of name_step_response, in Q8"),
        Array("ranges", np.array(ranges), "The mm/s2 of 32,768 counts, or 0 if unknown.", type="uint32_t"),
        Array(
            "step_response",
            np.append(meter.STEP, meter.STEP[-1]),
            "Of the low-pass, from its middle on, at 32 points to a period of the band's top. In Q15.",
            type="int16_t",
        ),
        Records("poles", "pole", poles, "Of the high-pass, in Q13. Frequencies are over 10 Hz."),
    ]
    return Stage(("velocity.h",), data)
