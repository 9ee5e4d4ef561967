"""The table and the targets, from the kept runs. Losses are means over the seeds, and seconds are medians."""

import statistics
from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.decomposition import PCA
from tables import markdown

from .entry import Entry
from .runs import INITIALIZERS, PUBLISHED, SHORT, Run

PUBLISHED_LOSS = 0.0622  # the Keras example's validation cross-entropy, after 50 epochs


class Curve:
    """One initializer on one model, over the seeds that have run. Each array is by epoch, from 0."""

    def __init__(self, runs, folder):
        self.results = [result for result in (run.kept(folder) for run in runs) if result]
        self.refusals = [result["refused"] for result in self.results if "refused" in result]

    def __bool__(self):
        return bool(self.results) and not self.refusals

    def by_seed(self, measure):
        return np.array([[point[measure] for point in result["curve"]] for result in self.results])

    @property
    def loss(self):
        return self.by_seed("loss").mean(axis=0)

    @property
    def cost(self):
        return statistics.median(result["initializer_seconds"] for result in self.results)

    def seconds_to(self, epoch):
        return self.cost + np.median(self.by_seed("seconds")[:, epoch])

    def epochs_to(self, loss):
        """None if it never gets there."""
        return next((epoch for epoch, reached in enumerate(self.loss) if reached <= loss), None)

    def shown(self, epoch, measure="loss"):
        if self:
            return f"{self.by_seed(measure)[:, epoch].mean():.4g}"
        return "refused" if self.refusals else "not run"


@dataclass
class Outcome:
    entry: Entry
    curves: dict
    own_optimizer: dict

    @classmethod
    def kept(cls, entry, seeds, folder):
        curves = {name: Curve([Run(entry, name, seed) for seed in range(seeds)], folder) for name in INITIALIZERS}
        own = {name: Curve([Run(entry, name, 0, own_optimizer=True)], folder) for name in ("default", "pca")}
        return cls(entry, curves, own)

    @property
    def default(self):
        return self.curves["default"]

    @property
    def pca(self):
        return self.curves["pca"]

    @property
    def epoch_seconds(self):
        return self.default.seconds_to(-1) / self.entry.epochs

    def ratio(self, epoch):
        """Our loss over the default's. A refusal or a NaN is infinitely worse."""
        if self.pca and np.isfinite(self.pca.loss[epoch]):
            return self.pca.loss[epoch] / self.default.loss[epoch]
        return np.inf

    def arrival(self, curve):
        """The first epoch at which it has the default's final loss."""
        return curve.epochs_to(self.default.loss[-1]) if curve and self.default else None

    def speedups(self):
        """In epochs, where a start that needs none counts as needing one, and in seconds."""
        ours = self.arrival(self.pca)
        theirs = self.arrival(self.default)
        if ours is None:
            return 0.0, 0.0
        return theirs / max(ours, 1), self.default.seconds_to(theirs) / self.pca.seconds_to(ours)

    def collapses(self):
        """In any seed: a NaN, or fewer than half of the default's active units at the end, or none."""
        if not self.pca or not np.isfinite(self.pca.by_seed("loss")).all():
            return True
        fewest = max(self.default.by_seed("active_units")[:, -1].mean() / 2, 1)
        return self.pca.by_seed("active_units")[:, -1].min() < fewest


def main_row(outcome):
    row = {"Model": outcome.entry.name}
    row |= {f"{name}, {SHORT} epochs": curve.shown(SHORT) for name, curve in outcome.curves.items()}
    row["pca, epoch 0"] = outcome.pca.shown(0)
    row["Full length"] = outcome.entry.epochs
    for name in ("default", "pca"):
        row[f"{name}, full"] = outcome.curves[name].shown(-1)
    for name in ("default", "pca"):
        curve = outcome.curves[name]
        epoch = outcome.arrival(curve)
        arrival = "-" if epoch is None else f"{epoch} ({curve.seconds_to(epoch):.2f} s)"
        row[f"Epochs to the default's final loss: {name}"] = arrival
    row["Cost of pca"] = "-"
    if outcome.pca and outcome.default:
        row["Cost of pca"] = f"{outcome.pca.cost:.2f} s ({outcome.pca.cost / outcome.epoch_seconds:.1f} epochs)"
    return row


def variational_row(outcome):
    row = {"VAE, at full length": outcome.entry.name}
    for measure, title in (("loss", "Negative ELBO"), ("kl", "KL"), ("active_units", "Active units")):
        row |= {f"{title}: {name}": outcome.curves[name].shown(-1, measure) for name in ("default", "pca")}
    return row


def own_optimizer_row(outcome):
    curves = outcome.own_optimizer
    row = {"Under its own optimiser": outcome.entry.name, "default, epoch 2": curves["default"].shown(2)}
    return row | {f"pca, epoch {epoch}": curves["pca"].shown(epoch) for epoch in range(3)}


def verdict(target, is_met, details):
    return {"Target": target, "Verdict": "met" if is_met else "missed", "Details": details}


def none_of(target, outcomes, misses):
    names = [outcome.entry.name for outcome in outcomes if misses(outcome)]
    return verdict(target, not names, ", ".join(names))


def loses_under_own_optimizer(outcome):
    default, pca = outcome.own_optimizer.values()
    return not (pca and default and pca.loss[-1] <= 1.02 * default.loss[-1])


def is_costly(outcome):
    return outcome.pca and outcome.pca.cost > max(3, 2 * outcome.epoch_seconds)


def zoo_targets(outcomes):
    yield none_of("No model is refused", outcomes, lambda outcome: outcome.pca.refusals)
    short = [f"{each.entry.name} ({each.ratio(SHORT):.2f})" for each in outcomes if each.ratio(SHORT) > 0.9]
    helped = len(outcomes) - len(short)
    details = f"{helped} of {len(outcomes)}; not: {', '.join(short) or 'none'}"
    yield verdict(f"85% are 10% below the default after {SHORT} epochs", helped >= 0.85 * len(outcomes), details)
    yield none_of(f"None is 2% worse after {SHORT} epochs", outcomes, lambda outcome: outcome.ratio(SHORT) > 1.02)
    yield none_of("None is 2% worse at full length", outcomes, lambda outcome: outcome.ratio(-1) > 1.02)
    for index, (measure, factor) in enumerate((("epochs", 4), ("seconds", 2))):
        speedups = {outcome.entry.name: outcome.speedups()[index] for outcome in outcomes}
        median = statistics.median(speedups.values())
        slow = ", ".join(f"{name} ({speedup:.1f})" for name, speedup in speedups.items() if speedup < factor)
        details = f"median {median:.1f}x; below: {slow or 'none'}"
        yield verdict(f"{factor}x fewer {measure} to the default's final loss", median >= factor, details)
    yield none_of("It costs at most 2 epochs or 3 s", outcomes, is_costly)
    variational = [outcome for outcome in outcomes if outcome.entry.posterior]
    if variational:
        yield none_of("VAEs have no NaN and no collapse", variational, Outcome.collapses)
    own = [outcome for outcome in outcomes if outcome.entry.optimizer]
    if own:
        yield none_of("None is 2% worse after 2 epochs of its own optimiser", own, loses_under_own_optimizer)


def uva_targets(outcome):
    """In the tutorial's measure, the squared error of an image."""
    train, validation = (rows.reshape(len(rows), -1) for rows in outcome.entry.data())
    linear = PCA(128, random_state=0).fit(train)
    floor = np.sum((linear.inverse_transform(linear.transform(validation)) - validation) ** 2) / len(validation)
    before, after = outcome.pca.loss[:2] * train.shape[1]
    yield verdict("UvA's starts within 10% of PCA", before <= 1.1 * floor, f"{before:.1f}; PCA has {floor:.1f}")
    yield verdict("UvA's first epoch does not raise its loss", after <= before, f"{before:.1f} to {after:.1f}")


def published_target(folder):
    target = f"The Keras example reaches {PUBLISHED_LOSS} within 10 epochs"
    curve = Curve([Run(PUBLISHED, "pca", 0)], folder)
    if not curve:
        return {"Target": target, "Verdict": curve.shown(0), "Details": ""}
    losses = ", ".join(f"{loss:.4f}" for loss in curve.loss)
    return verdict(target, curve.epochs_to(PUBLISHED_LOSS) is not None, f"from epoch 0: {losses}")


def report(entries, seeds, folder):
    outcomes = [Outcome.kept(entry, seeds, folder) for entry in entries]
    compared = [outcome for outcome in outcomes if outcome.default and outcome.pca.results]
    targets = list(zoo_targets(compared)) if compared else []
    for outcome in compared:
        if outcome.entry.name == "uva" and outcome.pca:
            targets += uva_targets(outcome)
    tables = [
        [main_row(outcome) for outcome in outcomes],
        [variational_row(outcome) for outcome in outcomes if outcome.entry.posterior],
        [own_optimizer_row(outcome) for outcome in outcomes if outcome.entry.optimizer],
        [*targets, published_target(folder)],
    ]
    print("Validation mean squared error; for a VAE, the negative ELBO.")
    for rows in filter(None, tables):
        print(f"\n{markdown(pd.DataFrame(rows))}")
    print(f"\nThe targets are judged on {len(compared)} of {len(outcomes)} models.")
    for outcome in outcomes:
        for name, curve in outcome.curves.items():
            if curve.refusals:
                print(f"- {name} refuses {outcome.entry.name}. {curve.refusals[0]}")
            elif 0 < len(curve.results) < seeds:
                print(f"- {name} has run {outcome.entry.name} with only {len(curve.results)} of {seeds} seeds.")
            if not all(result.get("changed", True) for result in curve.results):
                print(f"- {name} kept the weights that {outcome.entry.name} came with, in one seed or more.")
