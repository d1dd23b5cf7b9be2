"""The header's velocity meter, on the workstation."""

from numbers import Integral
from typing import Any

import numpy as np

from edgesvm.dsp import velocity
from edgesvm.dsp.meter import MM_S, NO_VELOCITY, Meter
from edgesvm.errors import DataError
from edgesvm.model import Model


class VelocityMeter:
    """Takes a stream's blocks, and answers as `motor_velocity_push` and `_read` do, bit for bit.

    `range_mm_s2` is the acceleration that 32,768 counts stand for. It and `rate` are by default those of the
    training recordings.
    """

    def __init__(
        self, model: Model, channel: int = 0, rate: float | None = None, range_mm_s2: int | None = None
    ) -> None:
        if model.signal is None or model.unit is None:
            raise DataError("Velocity needs a model of recordings that was trained with --unit.")
        self._sensor, self._channel = model.signal.sensor, channel
        if not isinstance(channel, Integral) or not 0 <= channel < len(model.unit):
            raise DataError(f"A channel is a number from 0 to {len(model.unit) - 1}, not {channel!r}.")
        size = range_mm_s2 or model.ranges[channel]
        if not 1 <= size <= velocity.MOST_RANGE:
            raise DataError(f"Give range_mm_s2, what 32,768 counts stand for: 1 to {velocity.MOST_RANGE:,}.")
        hertz = velocity.check_rate(rate or model.signal.known_rate)
        self._meter: Meter = Meter(hertz, round(size))

    def push(self, samples: Any) -> None:
        """Takes int16 counts, (steps, channels) or interleaved."""
        self._meter.push(self._sensor.time_steps(np.asarray(samples))[:, self._channel])

    def read(self) -> float | None:
        """The RMS in mm/s since the last reading, or None until a quarter of a second has been measured."""
        reading = self._meter.read()
        return None if reading == NO_VELOCITY else reading / MM_S
