"""The comparisons behind docs/questions.md: prints its tables and draws its figures.

Each comparison's table is kept in out/questions/, so an interrupted run goes on from there.
"""

import argparse
import runpy
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from pydoc_data.topics import topics

import pandas as pd
from tables import kept_file, layers_for, markdown, table

import straddled
from straddled.data.loading import load
from straddled.reports.figures import figure

ROOT = Path(__file__).parents[1]
ADAM = {"optimizer": "adam", "learning_rate": 0.001, "batch_size": 64}
STOCHASTIC = [f"straddled{options}" for options in ("", ":shuffle=0.25", ":shuffle=1.0", ":noise=0.02", ":noise=0.1")]
SCALED = [f"straddled{options}" for options in ("", ":gain=0.5", ":gain=2.0", ":scaling=fan_in", ":scaling=even")]
OTHERS = ["straddled", "straddled_full", "glorot_uniform", "he_normal"]
SEPARABLE = ["straddled", "glorot_uniform", "pca"]


@cache
def digits():
    """MNIST's first 10,000 images."""
    data = load("mnist")
    return replace(data, rows=data.rows[:10_000], labels=data.labels[:10_000])


def on_table(name, **options):
    data = table(name)
    return straddled.compare(data, preset="paper", layers=layers_for(data), epochs=100, **ADAM, **options)


def on_digits(**options):
    return straddled.compare(digits(), **options)


def on_words(**options):
    return runpy.run_path(str(ROOT / "examples" / "next_word.py"))["compare_on"](" ".join(topics.values()), **options)


DENSE = {
    "synthetic, SGD": partial(straddled.compare, "synthetic"),
    "MNIST, SGD": partial(on_digits, epochs=60, batch_size=64),
    "wine, Adam": partial(on_table, "winequality-white.csv"),
    "ECG, Adam": partial(on_table, "ECG5000_TRAIN.txt"),
    "air quality, Adam": partial(on_table, "AirQualityUCI.csv"),
}
ARCHITECTURES = {
    "conv: loss": partial(on_digits, architecture="conv", epochs=4),
    "2 layers: accuracy": partial(on_digits, architecture="classifier", epochs=5),
    "20 layers: accuracy": partial(on_digits, architecture="classifier", layers=(64,) * 20, epochs=5),
    "next word: perplexity": on_words,
}


def result(title, compare, names, jobs):
    path = kept_file("questions", title.replace(":", ""))
    if not path.exists():
        compare(initializers=",".join(dict.fromkeys(names)), runs=5, jobs=jobs).table.to_csv(path, index=False)
    found = pd.read_csv(path, index_col=0)
    return found.assign(loss=found.final_loss, loss_interval=found.final_high - found.final_loss)


def answer(name, panels):
    """`panels` gives each title a table of means and half intervals."""
    cells = {
        title: [f"{mean:#.4g} ± {half:.2g}".removesuffix(" ± nan") for mean, half in panel.to_numpy()]
        for title, panel in panels.items()
    }
    rows = next(iter(panels.values())).index
    print(f"\n{name}\n{markdown(pd.DataFrame(cells, rows).reset_index(names=''))}")
    with figure(ROOT / "docs" / "img" / f"{name}.png", 2 + 2.1 * len(panels), 1 + 0.35 * len(rows)) as drawing:
        for axes, (title, panel) in zip(drawing.subplots(1, len(panels), sharey=True), panels.items(), strict=True):
            axes.errorbar(panel.iloc[:, 0], list(rows), xerr=panel.iloc[:, 1], fmt="o", capsize=3)
            axes.axvline(panel.iloc[0, 0], color="0.7", linewidth=1, zorder=0)
            axes.set_title(title, fontsize=10)
            axes.locator_params("x", nbins=3)
        axes.invert_yaxis()


def measured(found, names, measure):
    return found.loc[names, [measure, f"{measure}_interval"]].set_axis(["mean", "half"], axis=1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int)
    jobs = parser.parse_args().jobs
    (ROOT / "docs" / "img").mkdir(exist_ok=True)
    # The synthetic data has no classes, so it needs only the variants.
    dense = {
        title: result(title, compare, STOCHASTIC + SCALED + SEPARABLE * ("synthetic" not in title), jobs)
        for title, compare in DENSE.items()
    }
    for name, names in {"stochastic": STOCHASTIC, "scaled": SCALED}.items():
        answer(name, {title: measured(found, names, "loss") for title, found in dense.items()})

    panels = {title: result(title, compare, OTHERS, jobs) for title, compare in ARCHITECTURES.items()}
    answer("architectures", {title: measured(found, OTHERS, title.split()[-1]) for title, found in panels.items()})

    def separability(found):
        after = measured(found, [*SEPARABLE, "baseline:pca"], "separability")
        return pd.concat([after, measured(found, SEPARABLE, "initial_separability").add_suffix(", untrained", axis=0)])

    answer("separability", {title: separability(found) for title, found in dense.items() if "separability" in found})


if __name__ == "__main__":
    main()
