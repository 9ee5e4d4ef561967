"""What the user knows of anomalies among the training rows."""

from dataclasses import dataclass
from numbers import Real
from typing import Self

from ..core.errors import StraddledError
from ..core.spelling import spelled

AUTO = "auto"
ASSUMED = 0.15  # under "auto", the share that the parts allow for
HIGHEST = 0.5


@dataclass(frozen=True)
class Contamination:
    share: float | None = None  # None where it is not known

    @classmethod
    def parse(cls, given: str | float) -> Self:
        """From `"auto"`, or from a share as a number or as text."""
        if isinstance(given, str) and given.strip().lower() == AUTO:
            return cls()
        try:
            share = float(given) if isinstance(given, str | Real) else None
        except ValueError:
            share = None
        if share is None or not 0 <= share <= HIGHEST:
            raise StraddledError(
                f"{spelled('contamination')} must be {AUTO}, or the share of the rows that are anomalies, "
                f"from 0 to {HIGHEST}, such as 0.05; got {given!r}."
            )
        return cls(share)

    @property
    def allowed_for(self) -> float:
        return ASSUMED if self.share is None else self.share


UNKNOWN = Contamination()
