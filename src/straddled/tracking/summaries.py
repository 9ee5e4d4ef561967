"""A comparison's table, or that of a study's final test, on its parent run."""

from pathlib import Path

from ..comparison.summary import InitializerRuns, Summary
from ..reports.figures import wrapped
from ..reports.report import REPORT
from ..reports.tables import labelled
from . import markdown
from .models import baseline_losses
from .pages import model_page, run_page
from .runs import Tracker
from .training import CURVES

AGAINST_OTHERS = ["p_value", "paired_p_value", "epochs_to_target", "seconds_to_target"]
SHOWN = ["initializer", "final loss", "accuracy", "paired p", "converged at"]  # more would push the side panel away
MOST_ROWS = 30


def log_summary(tracker: Tracker, summary: Summary, winner: InitializerRuns | None, folder: Path) -> None:
    """The files, and the winner's figures and curves beside the baselines' losses."""
    parent = tracker.parent
    tracker.measures(parent, baseline_losses(summary))
    if winner:
        tracker.measures(parent, summary.row(winner.name).filter(["final_loss", "converged_epoch", *AGAINST_OTHERS]))
        log_mean_curves(tracker, parent, winner)
    tracker.files(parent, folder)


def describe_summary(
    tracker: Tracker, summary: Summary, above: list[str], below: list[str], model_id: str | None, pages: dict[str, str]
) -> None:
    """The table, between sentences. The first sentence and the links are what the UI shows without a click."""
    experiment_id = tracker.experiment_id
    links = {"Best model": model_page(experiment_id, model_id)} if model_id else {}
    links |= pages | {"Report": run_page(experiment_id, tracker.parent, f"artifacts/{REPORT}")}
    table = labelled(summary).filter(SHOWN).head(MOST_ROWS)
    table["initializer"] = table.initializer.map(wrapped)
    register = markdown.code("straddled register --name NAME \\", f"  --run {tracker.parent}")
    tracker.note(
        tracker.parent,
        f"**{markdown.text(above[0])}**",
        " · ".join(markdown.link(words, page) for words, page in links.items()),
        *map(markdown.text, above[1:]),
        markdown.table(table),
        markdown.text(f"Means on validation rows, ± the 95% interval. p is against {summary.reference}."),
        *map(markdown.text, below),
        f"To put the best model to use, with its card and an alias:\n\n{register}" if model_id else "",
    )


def log_mean_curves(tracker: Tracker, run_id: str, entry: InitializerRuns) -> None:
    """Under the names that a single run's have, and only what a resumed run lacks of them."""
    for key in CURVES:
        points = [(key, mean, epoch) for epoch, mean in enumerate(entry.curves(key).mean(axis=0))]
        logged = len(tracker.client.get_metric_history(run_id, key)) if tracker.resumed else 0
        tracker.curves(run_id, points[logged:])
