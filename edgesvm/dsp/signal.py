"""What a model must know about the signal that it reads."""

import math
from dataclasses import asdict, dataclass
from numbers import Integral, Real
from typing import Any

from edgesvm.errors import DataError

WINDOWS = tuple(1 << bits for bits in range(6, 13))
UNKNOWN_RATE = 1.0  # makes a time a sample number, and a frequency cycles per sample
MAX_CHANNELS = 16  # two fault bits each, in one 32-bit word
SLIP = 0.02  # how far a fault line may lie from where the geometry puts it


def _positive(value: Any, what: str) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or value <= 0 or not value < 1e300:
        raise DataError(f"{what} must be a positive number, not {value!r}.")
    return float(value)


@dataclass(frozen=True)
class Bearing:
    """A rolling bearing with a fixed outer race. The diameters share any unit; the angle is in degrees."""

    shaft_rpm: float
    elements: int
    element_diameter: float
    pitch_diameter: float
    contact_angle: float = 0.0

    def __post_init__(self) -> None:
        for field in ("shaft_rpm", "element_diameter", "pitch_diameter"):
            value = _positive(getattr(self, field), f"The bearing's {field.replace('_', ' ')}")
            object.__setattr__(self, field, value)
        if not isinstance(self.elements, Integral) or not 3 <= self.elements <= 1000:
            raise DataError(f"A bearing has 3 to 1,000 rolling elements, not {self.elements!r}.")
        if self.element_diameter >= self.pitch_diameter:
            raise DataError(
                f"The element diameter ({self.element_diameter:g}) must be less than the pitch diameter "
                f"({self.pitch_diameter:g}). Check their order and that they share a unit."
            )
        if not isinstance(self.contact_angle, Real) or not 0 <= float(self.contact_angle) <= 90:
            raise DataError(f"The contact angle must be 0 to 90 degrees, not {self.contact_angle!r}.")
        object.__setattr__(self, "elements", int(self.elements))
        object.__setattr__(self, "contact_angle", float(self.contact_angle))

    def fault_lines(self) -> dict[str, float]:
        """The rate in Hz at which the cage turns, a race defect is struck, and an element spins."""
        shaft = self.shaft_rpm / 60
        ratio = self.element_diameter / self.pitch_diameter
        # Rounded, so that the last bit of a platform's cosine cannot move a band's edge.
        g = ratio * round(math.cos(math.radians(self.contact_angle)), 9)
        return {
            "cage": shaft * (1 - g) / 2,
            "outer": shaft * self.elements * (1 - g) / 2,
            "inner": shaft * self.elements * (1 + g) / 2,
            "spin": shaft * (1 - g * g) / (2 * ratio),
        }


@dataclass(frozen=True)
class Signal:
    """Windows of `window` int16 samples a channel at `rate` Hz; one physical unit is `counts_per_unit`."""

    window: int
    rate: float
    channels: tuple[str, ...]
    counts_per_unit: float
    bearing: Bearing | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.window, Integral) or self.window not in WINDOWS:
            raise DataError(
                f"The window must be a power of two from 64 to 4,096 samples, not {self.window!r}."
            )
        object.__setattr__(self, "window", int(self.window))
        object.__setattr__(self, "rate", _positive(self.rate, "The sampling rate"))
        object.__setattr__(self, "counts_per_unit", _positive(self.counts_per_unit, "Counts per unit"))
        if not isinstance(self.channels, tuple | list) or not all(isinstance(c, str) for c in self.channels):
            raise DataError(f"The channels must be a list of names, not {self.channels!r}.")
        object.__setattr__(self, "channels", tuple(self.channels))
        if not 1 <= len(self.channels) <= MAX_CHANNELS:
            raise DataError(
                f"A signal has 1 to {MAX_CHANNELS} channels, not {len(self.channels)}. "
                "Name the ones to use with --channels."
            )
        if len(set(self.channels)) < len(self.channels):
            raise DataError(f"A channel is named twice in {', '.join(self.channels)}. Name each one once.")
        if self.bearing is not None:
            self._check_resolves(self.bearing.fault_lines())

    def _check_resolves(self, lines: dict[str, float]) -> None:
        if lines["inner"] * (1 + SLIP) >= self.rate / 2:
            raise DataError(
                f"The bearing's inner race line, {lines['inner']:.4g} Hz, does not fit under half the "
                f"sampling rate of {self.rate:g} Hz. Check the shaft speed, or record at a higher rate."
            )
        if lines["outer"] * self.window < 2 * self.rate:
            raise DataError(
                f"A window of {self.window} samples at {self.rate:g} Hz holds fewer than two strikes of the "
                f"bearing's outer race ({lines['outer']:.4g} Hz). Check that the shaft speed is in rpm, or "
                "use a longer window or a lower rate."
            )

    @property
    def known_rate(self) -> float | None:
        return None if self.rate == UNKNOWN_RATE else self.rate

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"channels": list(self.channels)}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "Signal":
        try:
            bearing = None if fields.get("bearing") is None else Bearing(**fields["bearing"])
            return cls(**{key: value for key, value in fields.items() if key != "bearing"}, bearing=bearing)
        except (TypeError, AttributeError) as error:
            raise DataError(f"This does not describe a signal: {error}.") from error
