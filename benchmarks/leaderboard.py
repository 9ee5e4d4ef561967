"""Every initialiser on every data set, with Adam. Rewrites docs/leaderboard.md and its figure.

Each data set's mean curves are kept in out/leaderboard/, so an interrupted run goes on from there.
"""

import argparse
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
RIVALS = ["idinit", "zero_hadamard", "lsuv", "looks_linear", "sample_associated", "rbm"]
NAMES = ["pca", "straddled_full", *PAPER, *RIVALS]
PAGE = """# Leaderboard

`make leaderboard` writes this page; it takes about 25 minutes on two cores. The machine is in [speed](speed.md), and
the data in [data](data.md#data-used-by-the-benchmarks).

Every network is d-64-k-64-d with ReLU and a sigmoid output, where k is a third of the columns, from 2 to 33. Each is
trained for 100 epochs with Adam at 0.001 and batches of 64, from 5 seeds (MNIST: batches of 256, 3 seeds). The loss is
the mean RMSE of min-max scaled rows, averaged over seeds. It is measured on one fixed fifth of each data set, which
took no part in designing `pca` or `straddled_full`.

{findings}

![Final losses, relative to the best of the paper's eight](img/leaderboard.png)

## `pca` against the best of the paper's eight

The last two columns say when `pca` first reaches that rival's final loss. Its own cost is in the time. On secom,
a few held-out values far outside the training range make up most of every loss.

{race}

## Final losses

The lowest of each row is bold.

{finals}
"""


def mean_curves(data, jobs):
    path = kept_file("leaderboard", data.name)
    if not path.exists():
        big = data.name == "mnist"
        summary = straddled.compare(
            set_aside(data, seed=0),
            jobs,
            initializers=",".join(NAMES),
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


def race(curves):
    finals = curves.val_loss.xs(100, level=1)
    rival, ours = finals[list(PAPER)].idxmin(), curves.loc["pca"]
    reached = ours[ours.val_loss <= finals[rival]]
    return {
        "pca at epoch 0": ours.val_loss[0],
        "pca at epoch 100": finals["pca"],
        "rival": rival,
        "its final loss": finals[rival],
        "epochs": reached.index[0] if len(reached) else np.inf,
        "times sooner": curves.seconds[rival, 100] / reached.seconds.iloc[0] if len(reached) else 0,
    }


def findings(finals, races):
    def losses(wins):
        return f" It loses on {', '.join(wins.index[~wins])}." if not wins.all() else ""

    count, lowest = len(finals), finals.pca <= 1.01 * finals.min(axis=1)
    fuller, sooner = finals.straddled_full <= finals.straddled, races["times sooner"]
    return (
        f"- `pca` ends lowest, or within 1% of it, on {lowest.sum()} of {count}.{losses(lowest)}\n"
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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int)
    jobs = parser.parse_args().jobs
    sets = [load("synthetic"), *real_tables(), load("mnist")]
    curves = {Path(data.name).stem: mean_curves(data, jobs) for data in sets}
    finals = pd.DataFrame({name: each.val_loss.xs(100, level=1) for name, each in curves.items()}).T[NAMES]
    races = pd.DataFrame([race(each) for each in curves.values()], index=list(curves))

    cells = finals.map("{:.4f}".format)
    cells = cells.mask(finals.eq(finals.min(axis=1), axis=0), "**" + cells + "**")
    shown = (
        races.round(4).round({"times sooner": 1}).assign(epochs=races.epochs.map("{:g}".format)).replace("inf", "never")
    )
    (ROOT / "docs" / "img").mkdir(exist_ok=True)
    draw(finals, ROOT / "docs" / "img" / "leaderboard.png")
    parts = {"race": shown, "finals": cells}
    tables = {key: markdown(part.reset_index(names="data")) for key, part in parts.items()}
    (ROOT / "docs" / "leaderboard.md").write_text(PAGE.format(findings=findings(finals, races), **tables))
    print(findings(finals, races))


if __name__ == "__main__":
    main()
