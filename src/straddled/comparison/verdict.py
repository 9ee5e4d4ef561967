"""Does it help? The best of the other initialisers against the reference, in plain words."""

from typing import TYPE_CHECKING

import numpy as np

from ..analysis.convergence import first

if TYPE_CHECKING:
    from .summary import InitializerRuns, Summary

SIGNIFICANT = 0.05
NEGLIGIBLE = 0.005  # of the reference's loss


def verdict(summary: "Summary", among: "list[InitializerRuns] | None" = None) -> str:
    """Of the best `among` some entries, by default all. Empty where there are not two initialisers to speak of."""
    reference = next(entry for entry in summary.entries if entry.name == summary.reference)
    others = [entry for entry in among or summary.entries if entry is not reference and not entry.diverged]
    if not others:
        return ""
    rival = min(others, key=lambda entry: entry.finals.mean())
    if reference.diverged:
        runs = f"{reference.diverged} of {counted(len(reference.results), 'run')}"
        return f"{rival.name} helps: {reference.name} diverged in {runs}, and {rival.name} in none."
    p_value = summary.table.set_index("initializer").paired_p_value[rival.name]
    return " ".join(filter(None, [_about_loss(rival, reference, p_value), _about_time(rival, reference)]))


def gain_over(loss: float, other: float) -> float:
    """How much lower it is, as a share of the other."""
    return (other - loss) / (abs(other) or 1)


def gap(loss: float, other: float) -> str:
    """
    >>> gap(0.5, 2.0), gap(1.012, 1.0)
    ('75% below', '1.2% above')
    """
    gain = gain_over(loss, other)
    return f"{abs(gain):.{0 if abs(gain) >= 0.1 else 1}%} {'below' if gain >= 0 else 'above'}"


def _about_loss(rival: "InitializerRuns", reference: "InitializerRuns", p_value: float) -> str:
    loss = rival.finals.mean()
    reference_loss = reference.finals.mean()
    gain = gain_over(loss, reference_loss)
    if abs(gain) < NEGLIGIBLE or p_value >= SIGNIFICANT:
        answer = "makes no clear difference"
    elif np.isnan(p_value):
        answer = "seems to help" if gain > 0 else "seems not to help"
    else:
        answer = "helps" if gain > 0 else "does not help"
    epochs = counted(rival.results[0].kept_epoch, "epoch")
    runs = counted(len(rival.results), "run")
    evidence = f"{runs}, and so no test" if np.isnan(p_value) else f"paired p = {p_value:.2g} over {runs}"
    if np.isnan(p_value) and len(rival.results) > 1:
        evidence = f"the same in all {runs}"
    return (
        f"{rival.name} {answer}: after {epochs} its validation loss is {gap(loss, reference_loss)} "
        f"that of {reference.name} ({loss:.4g} against {reference_loss:.4g}; {evidence})."
    )


def _about_time(rival: "InitializerRuns", reference: "InitializerRuns") -> str:
    """Each is timed to when it first has the reference's final loss, which may be long before the end."""
    target = reference.curves("val_loss").mean(axis=0)[-1]
    times = []
    for entry in (rival, reference):
        epoch = first(entry.curves("val_loss").mean(axis=0) <= target)
        if epoch is None:
            return ""
        times.append(f"{counted(epoch, 'epoch')} and {entry.curves('seconds').mean(axis=0)[epoch]:.3g} s")
    return (
        f"To reach the final loss of {reference.name} it takes {times[0]}, its start included; "
        f"{reference.name} takes {times[1]}."
    )


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")
