"""`predict --report`: one page about a table's scores, for someone who does not code.

A page watches every block, as the overview does. To add a section, gather what it needs in `Page.add`, and give it a
place in page.html.jinja. `ScoreChart.across` places any row on the charts.
"""

from os import PathLike
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from ..core.errors import StraddledError
from ..core.spelling import spelled
from ..detection.drift import told_apart
from ..detection.overview import Overview, percent
from ..detection.prediction import cell_text
from ..detection.scoring import Highest, Scored, Scoring
from ..detection.series.events import Alarms
from ..io.files import drafted
from ..io.tables import FileTable
from .chart import ScoreChart
from .timeline import Timeline
from .trace import Trace

SIGNATURE = '<meta name="generator" content="straddled">'  # by which a page is known as ours to replace
WORST_ROWS = 20
REASONS = 3
MOST_DETAILS = 4  # carried columns that are shown with a row
MOST_LISTED = 12  # columns that have drifted, or notes
MOST_BLAMED = 6
LONGEST_TEXT = 120  # characters


class Reason(NamedTuple):
    column: str
    found: str
    expected: str


class WorstRow(NamedTuple):
    number: int  # counted from 1
    score: float
    is_flagged: bool
    details: list[str]  # from its other columns
    reasons: list[Reason]


def page_path(report: str | PathLike) -> Path:
    """Refuses now a place where the page could not be written, or would replace something of the user's."""
    path = Path(report).expanduser()
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise StraddledError(f"{spelled('report')} must be a file ending in .html; got {path.name!r}.")
    if path.exists():
        with path.open("rb") as file:
            beginning = file.read(500)
        if beginning and SIGNATURE.encode() not in beginning:
            raise StraddledError(f"{spelled('report')} would replace {path}, which is no report. Choose another name.")
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


class Page:
    def __init__(self, scoring: Scoring, overview: Overview, alarms: Alarms | None = None) -> None:
        self.alarms = alarms  # of a log; they watch the blocks themselves
        self.scoring = scoring
        self.overview = overview
        self.trace = Trace()
        self.worst = Highest(WORST_ROWS)

    def add(self, block: Scored) -> None:
        self.trace.add(block.answers.score.to_numpy(), block.answers.is_anomaly.to_numpy())
        self.worst.add(block)

    def write(self, path: Path) -> None:
        import jinja2  # only now, so that `predict` without a report does not wait for it

        environment = jinja2.Environment(
            loader=jinja2.PackageLoader(__package__, ""),
            autoescape=True,
            trim_blocks=True,
            undefined=jinja2.StrictUndefined,
        )
        environment.filters |= {"percent": percent, "count": "{:,}".format, "short": _short}
        template = environment.get_template("page.html.jinja")
        overview = self.overview
        table = self.scoring.table
        text = template.render(
            signature=SIGNATURE,
            title=f"Unusual rows in {_short(table.name)}" if isinstance(table, FileTable) else "Unusual rows",
            model=overview.model,
            overview=overview,
            chart=ScoreChart(self.trace, overview.threshold, overview.promise),
            timeline=self.alarms and Timeline(self.alarms),
            blamed=overview.blamed.most_common(MOST_BLAMED),
            worst=self._worst_rows(),
            changes=overview.changes[:MOST_LISTED],
            notes=self.scoring.notes[:MOST_LISTED],
        )
        with drafted(path) as draft:
            draft.write_text(text, encoding="utf-8", errors="replace")

    def _worst_rows(self) -> list[WorstRow]:
        worst = self.worst.rows()
        asked_for = worst.answers.filter(regex="^(reason|expected)_").columns  # the page has its own number of them
        worst = self.scoring.explained(worst._replace(answers=worst.answers.drop(columns=asked_for)), REASONS)
        return [self._worst_row(worst, place) for place in range(len(worst.rows))]

    def _worst_row(self, worst: Scored, place: int) -> WorstRow:
        answers = worst.answers.iloc[place]
        cells = {name: worst.cells[name].iloc[place] for name in self.scoring.kept}
        carried = [name for name in self.scoring.carried if _is_shown(cells[name])][:MOST_DETAILS]
        details = [f"{_short(name)}: {_short(cell_text(cells[name]))}" for name in carried]
        if not pd.api.types.is_integer_dtype(worst.cells.index):  # a DataFrame's own names for its rows
            details.insert(0, _short(worst.cells.index[place]))

        schema = self.scoring.model.schema
        reasons: list[Reason] = []
        for rank in range(1, REASONS + 1):
            column = answers[f"reason_{rank}"]
            expected = answers[f"expected_{rank}"]
            if pd.isna(column):
                break
            at = schema.columns.index(column)
            if column in schema.roles:
                texts = cell_text(cells[self.scoring.used[at]]), cell_text(expected)
            else:
                texts = told_apart(worst.rows[place, schema.spans[at].start], expected)
            if not reasons or texts[0] != texts[1]:
                reasons.append(Reason(column, *texts))
        return WorstRow(int(worst.answers.index[place]) + 1, answers.score, answers.is_anomaly, details, reasons)


def _is_shown(cell: object) -> bool:
    return bool(pd.api.types.is_scalar(cell) and pd.notna(cell) and str(cell).strip())


def _short(text: object) -> str:
    whole = str(text)
    return whole if len(whole) <= LONGEST_TEXT else f"{whole[: LONGEST_TEXT - 1]}…"
