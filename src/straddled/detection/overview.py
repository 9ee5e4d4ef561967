"""What a whole table's scores amount to, gathered block by block in bounded memory."""

from collections import Counter
from functools import cached_property

import numpy as np

from ..core.errors import listing
from ..core.spelling import INTERFACE
from .drift import Change, changes, sample_size
from .model import Model
from .scoring import Scored

FAR_ABOVE = 3  # times the promised share
BEYOND_CHANCE = 4  # standard deviations of the count of false alarms
FEWEST_FLAGGED = 5  # fewer say nothing of the table as a whole
FEWEST_LATEST = 30  # rows by which the end of a table is judged


class Overview:
    """The share of a table's rows that is flagged, the columns blamed for that, and the columns that have moved."""

    def __init__(self, model: Model, quantile: float | None) -> None:
        self.model = model
        self.threshold = model.threshold(quantile)
        self.quantile = quantile or model.quantile
        self.promise = 1 - self.quantile  # the share of normal rows that is flagged
        self.count = 0
        self.unscored = 0
        self.flagged = 0
        self.blamed: Counter[str] = Counter()  # how many flagged rows have each worst column
        self._sample = _Sample(len(model.schema.features))

    def add(self, block: Scored) -> None:
        answers = block.answers
        is_flagged = answers.is_anomaly.to_numpy()
        self.count += len(answers)
        self.unscored += int(np.count_nonzero(np.isnan(answers.score.to_numpy())))
        self.flagged += int(np.count_nonzero(is_flagged))
        self.blamed.update(answers.worst_column[is_flagged].tolist())
        self._sample.add(block.rows, answers.index.to_numpy())

    @property
    def scored(self) -> int:
        return self.count - self.unscored

    @property
    def share(self) -> float:
        """Of the rows that have a score, those that are flagged."""
        return self.flagged / max(self.scored, 1)

    @property
    def is_far_above_promise(self) -> bool:
        return is_far_above(self.flagged, self.scored, self.promise)

    @cached_property
    def changes(self) -> list[Change]:
        """Once every block is in. Drift that begins late is lost in the whole, so the last rows are judged apart."""
        rows = self._sample.rows
        found = changes(self.model.encoder, self.model.baseline, rows)
        latest = rows[len(rows) - len(rows) // 10 :]
        if len(latest) < FEWEST_LATEST:
            return found
        known = {change.column for change in found}
        late = [each for each in changes(self.model.encoder, self.model.baseline, latest) if each.column not in known]
        return found + [each._replace(kind=f"{each.kind}, in the last tenth of the rows") for each in late]

    def in_words(self) -> list[str]:
        summary = (
            f"Scored {self.scored:,} rows and flagged {self.flagged:,} ({percent(self.share)}), "
            f"with scores above {self.threshold:.3g}."
        )
        lines = [*self.about_blanks(), summary]
        if self.is_far_above_promise:
            lines.append(f"That is far above the {percent(self.promise)} promised for normal rows.")
            lines += self.about_drift()
        return lines

    def about_blanks(self) -> list[str]:
        return [f"Rows with too many blanks for a score: {self.unscored:,}."] if self.unscored else []

    def about_changes(self) -> str:
        if not self.changes:
            return "No column has drifted when taken alone."
        return f"Drift since training: {listing(self.changes, 5)}."

    def about_drift(self) -> list[str]:
        """Why too many rows are flagged, and the remedy."""
        blamed = [f"{name} ({percent(count / self.flagged)})" for name, count in self.blamed.most_common(3)]
        call = "`straddled calibrate MODEL FILE --out DIR`" if INTERFACE.get() == "terminal" else "straddled.calibrate"
        return [
            f"Most blamed: {listing(blamed)}.",
            self.about_changes(),
            f"If this is the new normal, set the threshold on such rows with {call}, or train again with them.",
        ]


def is_far_above(flagged: int, count: int, promise: float) -> bool:
    """Whether so many flags among so many rows break the promise by much, and by more than chance would."""
    expected = promise * count
    limit = max(FAR_ABOVE * expected, expected + BEYOND_CHANCE * expected**0.5)
    return flagged >= FEWEST_FLAGGED and flagged > limit


class _Sample:
    """Rows drawn evenly from all that are added: each gets a random ticket, and the lowest tickets stay."""

    def __init__(self, width: int) -> None:
        self.rng = np.random.default_rng(0)
        self.places = np.empty((sample_size(width), width))
        self.tickets = np.full(len(self.places), np.inf)  # of an empty place
        self.positions = np.zeros(len(self.places), int)  # in the table

    def add(self, rows: np.ndarray, positions: np.ndarray) -> None:
        drawn = self.rng.random(len(rows))
        size = len(self.tickets)
        staying = np.zeros(size + len(drawn), bool)
        staying[np.argpartition(np.concatenate([self.tickets, drawn]), size - 1)[:size]] = True
        leaving = ~staying[:size]
        coming = staying[size:]
        self.places[leaving] = rows[coming]
        self.tickets[leaving] = drawn[coming]
        self.positions[leaving] = positions[coming]

    @property
    def rows(self) -> np.ndarray:
        """In the table's order."""
        taken = np.flatnonzero(np.isfinite(self.tickets))
        return self.places[taken[np.argsort(self.positions[taken])]]


def percent(share: float) -> str:
    """With two digits, or as many as keep a share that is not whole from reading as 100%.

    >>> percent(0.01), percent(0.12345), percent(0.00012), percent(0.9996), percent(1)
    ('1%', '12%', '0.012%', '99.96%', '100%')
    """
    rest = 100 * (1 - share)
    digits = 2 - int(np.floor(np.log10(rest))) if 0 < rest < 1 else 2
    return np.format_float_positional(100 * share, digits, fractional=False, trim="-") + "%"
