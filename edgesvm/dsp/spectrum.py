"""The windowed real FFT. Mirrors templates/signal/fft.h.j2, which explains the method."""

from collections.abc import Sequence

import numpy as np

from edgesvm.dsp import tables
from edgesvm.dsp.arithmetic import ONE, Integers, bit_length, log2
from edgesvm.dsp.statistics import Centred

ENERGY_LIMIT = 15 << 26  # 15/16 of 2**30, which leaves room for rounding
LOG_HANN_POWER = -5796  # log2(3/8) in Q12

Complex = tuple[Integers, Integers]


def band_levels(centred: Centred, bands: Sequence[tuple[int, int]]) -> list[Integers]:
    """log2 of each band's RMS, in the units of the samples."""
    power, log_gain = power_spectrum(centred)
    bits = len(centred.values).bit_length() - 1
    offset = log_gain + (bits + 2 * centred.scale) * ONE + LOG_HANN_POWER
    return [(log2(power[first:end].sum(axis=0)) - offset) >> 1 for first, end in bands]


def power_spectrum(centred: Centred) -> tuple[Integers, Integers]:
    """The power of each bin, and log2 of their sum over the energy of the tapered values."""
    size = len(centred.values)
    blocks = tables.first_blocks(size)
    shift = (bit_length(centred.energy) - 15) >> 1
    top = (centred.energy >> 2 * shift) + 1
    gain = np.zeros_like(top)
    for bit in (128, 64, 32, 16, 8, 4, 2, 1):
        gain += bit * ((gain + bit) ** 2 * top <= ENERGY_LIMIT // blocks)
    gain = np.minimum(gain << 16 >> shift, 0x1FFFF)
    re, im = _transform(_taper(centred.values, gain), size)
    return (re * re + im * im)[tables.bin_points(size)], 2 * log2(gain) - (33 - blocks) * ONE


def _taper(values: Integers, gain: Integers) -> Complex:
    size = len(values)
    hann = tables.hann(size)[:, None]
    first, second, third, fourth = values.reshape(4, size // 4, -1)
    halved = tables.first_blocks(size) == 2
    late_gain = (gain * 23170 + 16384) >> 15 if halved else gain
    rising, falling = hann[:-1] * gain >> 16, hann[:0:-1] * late_gain >> 16
    a_re, a_im = _high(first * rising), _high(third * (gain - rising))
    p, q = second * (late_gain - falling), fourth * falling
    if not halved:
        return np.concatenate([a_re, _high(p)]), np.concatenate([a_im, _high(q)])
    b_re, b_im = _high(p - q), _high(p + q)
    return np.concatenate([a_re + b_re, a_re - b_re]), np.concatenate([a_im + b_im, a_im - b_im])


def _transform(z: Complex, size: int) -> Complex:
    twiddles = tables.twiddles(size)
    for blocks in tables.stage_blocks(size):
        w1 = twiddles[:blocks, 0, None, None], twiddles[:blocks, 1, None, None]
        w2 = unit_product(w1, w1)
        re, im = (part.reshape(blocks, 4, -1, part.shape[1]) for part in z)
        a_re, a_im = re[:, 0] >> 1, im[:, 0] >> 1
        b_re, b_im = _half_product((re[:, 1], im[:, 1]), w1)
        c_re, c_im = _half_product((re[:, 2], im[:, 2]), w2)
        d_re, d_im = _half_product((re[:, 3], im[:, 3]), unit_product(w2, w1))
        z = (
            _interleave(a_re + c_re, b_re + d_re, a_re - c_re, d_im - b_im),
            _interleave(a_im + c_im, b_im + d_im, a_im - c_im, b_re - d_re),
        )
        twiddles = twiddles[blocks:]
    return z


def unit_product(a: Complex, b: Complex) -> Complex:
    return (a[0] * b[0] - a[1] * b[1] + 16384) >> 15, (a[0] * b[1] + a[1] * b[0] + 16384) >> 15


def _half_product(a: Complex, b: Complex) -> Complex:
    return _high(a[0] * b[0] - a[1] * b[1]), _high(a[0] * b[1] + a[1] * b[0])


def _high(values: Integers) -> Integers:
    return (values + 32768) >> 16


def _interleave(p: Integers, q: Integers, r: Integers, s: Integers) -> Integers:
    return np.stack([p + q, p - q, r + s, r - s], axis=1).reshape(-1, p.shape[-1])
