"""The meter of vibration velocity. Mirrors templates/runtime/velocity.h, which gives the method.

Only the high-pass feeds back, at under 120 Hz. NumPy does all that comes before it at once.
"""

import math
from collections.abc import Iterable

import numpy as np

from edgesvm.dsp.arithmetic import Integers

MM_S = 1_000_000  # a reading counts nanometres a second
NO_VELOCITY = -1
TOP_HZ, BOTTOM_HZ = 1000, 10
MOST_ENERGY, MOST_TICKS = 1 << 62, 1 << 30
_BATCH = 1 << 16  # samples that may wait to be filtered

# The low-pass is a sum of cosines over six periods of the band's top, fitted for the least ripple. It
# stops from 1.3 times the top. STEP is half of its step response, at 32 points a period, in Q15.
_COSINES = np.array([1.0, 0.9901, 1.0021, 0.9883, 0.9977, 0.9784, 0.981, 0.4388, -0.0446])
_TIMES = np.arange(97) / 192
STEP = np.rint(32768 * _TIMES * (2 * np.sinc(2 * np.outer(_TIMES, np.arange(9))) @ _COSINES - 1)).astype(int)

# The high-pass: each section's frequency and its notch's, over 10 Hz, and its damping, in Q13. They are
# fitted for the least error, 2.3%, over white noise and over tones from 10 Hz that have only just settled.
SECTIONS = np.rint(
    8192 * np.array([(1.0665, 0.588, 1.8403), (0.9552, 0.8841, 0.0832), (1.0134, 0, 0.5919)])
).astype(int)
BOTTOM = round(math.pi * BOTTOM_HZ * 8192)


class _Halver:
    """Splits the velocity into the upper half of its band and the lower, each at half the rate."""

    def __init__(self) -> None:
        self._last = np.zeros(3, np.int64)

    def split(self, values: Integers) -> tuple[Integers, Integers]:
        """The lower half as acceleration, and the upper as velocity times 32."""
        line = np.concatenate([self._last, values])
        self._last = line[-3:]
        newest, held, previous = line[4::2], line[3::2], line[2:-1:2]
        low = 11 * newest + 30 * held + 24 * previous + 2 * line[1:-2:2] - 3 * line[:-3:2]
        return low >> 6, 11 * previous - 8 * held - 3 * newest


class _LowPass:
    def __init__(self, rate: int, run: int, stride: int) -> None:
        pace = min(TOP_HZ * run * 4096 // rate, 4096 // 3)  # periods of the band's top in a sample, in Q12

        def step(halves: Integers) -> Integers:
            places = np.minimum(abs(halves) * pace, 256 * (len(STEP) - 1))
            return np.sign(halves) * np.interp(places / 256, np.arange(len(STEP)), STEP).astype(int)

        def lifted(halves: Integers) -> Integers:
            bend = step(halves + 2) + step(halves - 2) - 2 * step(halves)
            return np.trunc((128 * step(halves) - {1: 0, 2: 6}.get(run, 7) * bend) / (512 * stride)).astype(
                int
            )

        self.reach = (256 * (len(STEP) - 1) // pace + stride + (2 if run > 1 else 0)) // 2
        halves = 2 * np.arange(-self.reach, self.reach + 1)
        self._taps, self._stride = (lifted(halves + stride) - lifted(halves - stride)).astype(float), stride
        self._last = np.zeros(2 * self.reach, np.int16)

    def run(self, counts: np.ndarray) -> Integers:
        """Every stride-th output, in Q8. Floats hold the sums exactly."""
        line, stride = np.concatenate([self._last, counts]), self._stride
        self._last = line[-2 * self.reach :]
        parts = (
            np.correlate(line[stride - 1 + at :: stride].astype(float), self._taps[at::stride])
            for at in range(stride)
        )
        return sum(parts, np.zeros(1)).astype(np.int64) >> 5


class _Section:
    def __init__(self, tangent: int, frequency: int, notch: int, damping: int) -> None:
        pole, zero = tangent * frequency >> 13, tangent * notch >> 13
        divisor, rise = (1 << 26) + pole * (pole + damping), (1 << 26) + zero * zero
        self._weights = [(part << 13) // divisor for part in (rise, 2 * damping * pole, 4 * pole * pole)]
        self._blend = (zero * zero << 15) // rise
        self.sum = self._sum_of_sums = 0

    def run(self, values: list[int], summed: bool) -> list[int]:
        (gain, damping, pull), blend = self._weights, self._blend
        once, twice, outputs = self.sum, self._sum_of_sums, []
        for value in values:
            high = gain * value - damping * once - pull * twice >> 13
            once += high
            outputs.append(once if summed else high + (blend * twice >> 13))
            twice += once
        self.sum, self._sum_of_sums = once, twice
        return outputs


class Meter:
    """The velocity RMS of one channel. `range_mm_s2` is the acceleration that 32,768 counts stand for."""

    def __init__(self, rate: int, range_mm_s2: int) -> None:
        run = 1 << (rate // 9600).bit_length()
        stride = max(rate // (2400 * run), 1)
        depth = (rate // (120 * run * stride)).bit_length()
        self._above = [_Halver() for _ in range(run.bit_length() - 1)]
        self._low_pass = _LowPass(rate, run, stride)
        self._within = [_Halver() for _ in range(depth)]
        self._period = run * stride << depth  # samples in a tick, which is a step of the high-pass
        angle = BOTTOM * self._period // rate
        square = angle * angle >> 13
        tangent = angle * (15 * 8192 - square) // (15 * 8192 - 6 * square)
        self._sections = [_Section(tangent, *section) for section in SECTIONS.tolist()]
        self._filling = 2 * self._low_pass.reach * run // self._period + 5  # ticks
        self._settling = rate // (2 * self._period)
        self._range, self._divisor = range_mm_s2, (rate << 29) // (MM_S * run * stride)
        self._quarter, self._due = rate // 4, 3 * rate // 4
        self._blocks: list[np.ndarray] = []  # not yet filtered
        self._energies: list[int] = []  # of the ticks that are filtered and not yet counted
        self._pushed = self._filtered = self._counted = self._level = self._energy = self._count = 0

    def push(self, samples: np.ndarray) -> None:
        """Takes the counts of its channel."""
        self._take(samples)
        if self._pushed - self._filtered * self._period > _BATCH:
            self._count_up_to(self._pushed)

    def read(self) -> int:
        """Nanometres a second since the last reading, or NO_VELOCITY until a quarter second is measured."""
        return self._read_at(self._pushed)

    def readings(self, samples: np.ndarray, ends: Iterable[int]) -> list[int]:
        """Pushes the samples, as if with a `read` after each of these numbers of them."""
        first = self._pushed
        self._take(samples)
        return [self._read_at(first + end) for end in ends]

    @property
    def present(self) -> int:
        """The last section's sum plus the energy's low half word, by which to check C between readings."""
        self._count_up_to(self._pushed)
        return self._sections[-1].sum + (self._energy & 0xFFFF)

    def _take(self, samples: np.ndarray) -> None:
        self._blocks.append(samples.astype(np.int16))
        self._pushed += len(samples)

    def _read_at(self, position: int) -> int:
        if position < self._due:
            return NO_VELOCITY
        self._count_up_to(position)
        root = math.isqrt(self._energy * 256 // (self._count << len(self._within)))
        self._energy, self._count, self._due = 0, 0, position + self._quarter
        return min((root * self._range << 8) // self._divisor, (1 << 31) - 1)

    def _count_up_to(self, position: int) -> None:
        ticks = position // self._period
        if ticks > self._filtered:
            self._filter()
        energy, count = self._energy, self._count
        for part in self._energies[max(self._settling - self._counted, 0) : ticks - self._counted]:
            energy, count = energy + part, count + 1
            if energy >= MOST_ENERGY or count == MOST_TICKS:
                energy, count = energy >> 1, count >> 1
        del self._energies[: ticks - self._counted]
        self._energy, self._count, self._counted = energy, count, ticks

    def _filter(self) -> None:
        """Takes every whole tick through the filters."""
        if ticks := self._pushed // self._period - self._filtered:
            samples, batch = np.concatenate(self._blocks), _BATCH // self._period * self._period
            whole, self._blocks = samples[: ticks * self._period], [samples[ticks * self._period :].copy()]
            for start in range(0, len(whole), batch):
                self._energies += self._tick_energies(whole[start : start + batch]).tolist()

    def _tick_energies(self, counts: np.ndarray) -> Integers:
        ticks, depth = len(counts) // self._period, len(self._within)
        if self._above:
            values = counts.astype(np.int64) << 8
            for halver in self._above:
                values = halver.split(values)[0]
            counts = (values + 128 >> 8).clip(-32768, 32767)
        values, energies = self._low_pass.run(counts), np.zeros(ticks, np.int64)
        for octave, halver in enumerate(self._within):
            values, high = halver.split(values)
            high = (high >> 11 - octave).reshape(ticks, -1)
            energies += np.einsum("ij,ij->i", high, high) << octave + 1
        if (filling := min(self._filling - self._filtered, ticks)) > 0:
            self._level = int(values[filling - 1])
            values[:filling] = self._level
        slow = (values - self._level).tolist()
        for section in self._sections:
            slow = section.run(slow, summed=section is self._sections[-1])
        self._filtered += ticks
        return energies + ((np.array(slow) >> 6 - depth) ** 2 << depth)
