"""The widths of one integer model."""

from dataclasses import asdict, dataclass
from typing import Any, Self

from edgesvm.fixed.curves import Detail


@dataclass(frozen=True)
class Precision:
    """`fixed.widths` chooses these by measurement."""

    matrix_bits: int = 16
    vector_bits: int = 16
    coefficient_bits: int = 16
    detail: Detail = Detail.BLENDED

    def to_json(self) -> dict[str, Any]:
        return asdict(self) | {"detail": self.detail.name.lower()}

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> Self:
        return cls(**fields | {"detail": Detail[fields["detail"].upper()]})
