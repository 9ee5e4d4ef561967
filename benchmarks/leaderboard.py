"""Every initialiser on every data set, with Adam. Rewrites docs/leaderboard.md and its figure.

Each data set's mean curves are kept in out/leaderboard/, so an interrupted run goes on from there.
With --quick only pca and default are trained, and the others' figures stand as the page has them.
"""

import argparse
import io
from pathlib import Path

import numpy as np
import pandas as pd
from tables import kept_file, layers_for, markdown, real_tables

import straddled
from straddled.data.loading import load
from straddled.data.splits import set_aside
from straddled.initializers.registry import PAPER
from straddled.reports.figures import figure, logarithmic

ROOT = Path(__file__).parents[1]
PATH = ROOT / "docs" / "leaderboard.md"
RIVALS = ["idinit", "zero_hadamard", "lsuv", "looks_linear", "sample_associated", "rbm"]
DUEL = ["pca", "default"]
NAMES = [*DUEL, "straddled_full", *PAPER, *RIVALS]
PAGE = """# Leaderboard

`make leaderboard` writes this page; it takes about 25 minutes on two cores. The machine is in [speed](speed.md), and
the data in [data](data.md#data-used-by-the-benchmarks).

Every network is d-64-k-64-d with ReLU and a sigmoid output, where k is a third of the columns, from 2 to 33. Each is
trained for 100 epochs with Adam at 0.001 and batches of 64, from 5 seeds (MNIST: batches of 256, 3 seeds). The loss is
the mean RMSE of min-max scaled rows, averaged over seeds. It is measured on one fixed fifth of each data set, which
took no part in designing `pca` or `straddled_full`. `default` is PyTorch's own rule for a dense layer.{method}

{findings}

![Final losses, relative to the best of the paper's eight](img/leaderboard.png)

## `pca` against `default`

The last two columns say when `pca` first reaches the final loss of `default`. Its own cost is in the time.

{duel}

## `pca` against the best of the paper's eight

The last two columns say when `pca` first reaches that rival's final loss. Its own cost is in the time. On secom,
a few held-out values far outside the training range make up most of every loss.

{race}

## Final losses

The lowest of each row is bold.

{finals}
"""
QUICK = """
`pca` and `default` were trained side by side, in 6 minutes of one core, by `benchmarks/leaderboard.py --quick`. The
other initialisers, and the race with the paper's eight, are from a whole run on the same splits and seeds."""


def mean_curves(data, names, jobs):
    path = kept_file("leaderboard", f"{data.name}-{len(names)}")
    if not path.exists():
        big = data.name == "mnist"
        summary = straddled.compare(
            set_aside(data, seed=0),
            jobs,
            initializers=names,
            runs=3 if big else 5,
            preset="paper",
            layers=layers_for(data),
            optimizer="adam",
            learning_rate=0.001,
            batch_size=256 if big else 64,
            epochs=100,
        )
        summary.curves.groupby(["initializer", "epoch"])[["val_loss", "seconds"]].mean().to_csv(path)
        print(data.name, "done", flush=True)
    return pd.read_csv(path, index_col=[0, 1])


def published(heading):
    """The page's table under that heading."""
    section = PATH.read_text().partition(f"## {heading}\n")[2].partition("\n## ")[0]
    lines = [line.strip("| ").replace(" | ", ",").replace("**", "") for line in section.splitlines() if "|" in line]
    return pd.read_csv(io.StringIO("\n".join(lines).replace("never", "inf")), index_col=0, skiprows=[1])


def race(curves, rivals):
    finals = curves.val_loss.xs(100, level=1)
    rival, ours = finals[list(rivals)].idxmin(), curves.loc["pca"]
    reached = ours[ours.val_loss <= finals[rival]]
    return {
        "pca at epoch 0": ours.val_loss[0],
        "pca at epoch 100": finals["pca"],
        "rival": rival,
        "its final loss": finals[rival],
        "epochs": reached.index[0] if len(reached) else np.inf,
        "times sooner": curves.seconds[rival, 100] / reached.seconds.iloc[0] if len(reached) else 0,
    }


def findings(finals, duels, races):
    def losses(wins):
        return f" It loses on {', '.join(wins.index[~wins])}." if not wins.all() else ""

    count, lowest = len(finals), finals.pca <= 1.01 * finals.min(axis=1)
    fuller, sooner = finals.straddled_full <= finals.straddled, races["times sooner"]
    below, gain = finals.pca < finals.default, (1 - finals.pca / finals.default).median()
    return (
        f"- `pca` ends lowest, or within 1% of it, on {lowest.sum()} of {count}.{losses(lowest)}\n"
        f"- It ends below `default` on {below.sum()} of {count}, by {gain:.0%} at the median.{losses(below)} "
        f"At the median it reaches the final loss of `default` after {duels.epochs.median():g} epochs, and "
        f"{duels['times sooner'].median():.1f} times sooner; at worst {duels['times sooner'].min():.1f} times.\n"
        f"- At the median it reaches the final loss of the best of the paper's eight after {races.epochs.median():g} "
        f"epochs of 100, and {sooner.median():.1f} times sooner. It is less than 4 times sooner on "
        f"{', '.join(sooner.index[sooner < 4]) or 'none'}.\n"
        f"- `straddled_full` ends at least as low as `straddled` on {fuller.sum()} of {count}.{losses(fuller)}"
    )


def draw(finals, path):
    relative = finals.div(finals[list(PAPER)].min(axis=1), axis=0)
    relative = relative[relative.median().sort_values(ascending=False).index]
    with figure(path, 8, 5) as drawing:
        axes = drawing.subplots()
        for name, ratios in relative.items():
            axes.scatter(ratios, [name] * len(ratios), s=14, alpha=0.6, color="C3" if name == "pca" else "C0")
            axes.scatter(ratios.median(), name, marker="|", s=200, color="black")
        axes.axvline(1, color="0.6", linewidth=1, zorder=0)
        axes.set_xlabel("final loss / that of the best of the paper's eight (a dot for each data set; bar: median)")
        logarithmic(axes, "x")


def readable(races):
    rounded = races.round(4).round({"times sooner": 1})
    return rounded.assign(epochs=races.epochs.map("{:g}".format)).replace("inf", "never")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--quick", action="store_true")
    options = parser.parse_args()
    sets = [load("synthetic"), *real_tables(), load("mnist")]
    names = DUEL if options.quick else NAMES
    curves = {Path(data.name).stem: mean_curves(data, names, options.jobs) for data in sets}
    finals = pd.DataFrame({name: each.val_loss.xs(100, level=1) for name, each in curves.items()}).T
    duels = pd.DataFrame([race(each, ["default"]) for each in curves.values()], index=list(curves))
    if options.quick:
        finals = finals.join(published("Final losses").drop(columns=DUEL, errors="ignore"))
        races = published("`pca` against the best of the paper's eight")
    else:
        races = pd.DataFrame([race(each, PAPER) for each in curves.values()], index=list(curves))
    finals = finals[NAMES]

    cells = finals.map("{:.4f}".format)
    cells = cells.mask(finals.eq(finals.min(axis=1), axis=0), "**" + cells + "**")
    (ROOT / "docs" / "img").mkdir(exist_ok=True)
    draw(finals, ROOT / "docs" / "img" / "leaderboard.png")
    duel = readable(duels).drop(columns="rival").rename(columns={"its final loss": "default at epoch 100"})
    parts = {"duel": duel, "race": readable(races), "finals": cells}
    tables = {key: markdown(part.reset_index(names="data")) for key, part in parts.items()}
    found = findings(finals, duels, races)
    PATH.write_text(PAGE.format(findings=found, method=QUICK if options.quick else "", **tables))
    print(found)


if __name__ == "__main__":
    main()
