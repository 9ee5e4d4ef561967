"""Time to a good model: the default training beside 100 epochs of Adam, from the same start and from the peers' own.

All take the same network and rows, in turn, on one core and by processor time. Our time includes the start, and a
peer's leaves out its compiling. Each table's curves are kept in out/quality/, so an interrupted run goes on from there.
"""

import time
from dataclasses import replace
from functools import cache
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.ticker import LogLocator
from measure import use_one_core
from peers import torch_epochs, xla_epochs
from shapes import Shape
from tables import kept_file, markdown, real_tables

from straddled.data.loading import load
from straddled.data.splits import split
from straddled.nn.losses import imputed
from straddled.reports.figures import figure, logarithmic
from straddled.training.dense import DenseModel
from straddled.training.loop import fit
from straddled.training.presets import config_for

EPOCHS = 100
OURS, ADAM, XLA, TORCH = "straddled", "straddled with Adam", "XLA", "PyTorch"
DRAWN = ["28_pendigits", "35_SpamBase", "mnist"]
FIGURE = Path(__file__).parents[1] / "docs" / "img" / "quality.png"


def our_curve(config, rows):
    """Its last point is the loss of the weights that it keeps."""
    DenseModel(config, rows.train.shape[1]).warm_up(rows)
    times = [time.process_time()]
    result = fit(config, rows, callback=lambda epoch: times.append(time.process_time()))
    losses = [*result.history.val_loss[:-1], result.kept.val_loss]
    return pd.DataFrame({"seconds": np.subtract(times[1:], times[0]), "loss": losses})


def peer_curve(epochs, most_seconds=np.inf):
    """The first epoch, which compiles, counts as a usual one."""
    losses = []
    times = []
    for loss in islice(epochs, EPOCHS):
        losses.append(loss)
        times.append(time.process_time())
        if times[-1] - times[0] > most_seconds:
            break
    return pd.DataFrame({"seconds": np.subtract(times, times[0]) + np.median(np.diff(times)), "loss": losses})


def best_rate(curve_at):
    """From 0.001, by factors of about 3 for as long as the last loss falls."""
    power = -3.0
    for step in (0.5, -0.5):
        while curve_at(10 ** (power + step)).loss.iloc[-1] < curve_at(10**power).loss.iloc[-1]:
            power += step
    return 10**power


def race(data, name):
    import keras
    import torch

    options = {"preset": "practical", "device": "cpu"} | ({"output": "sigmoid"} if name == "mnist" else {})
    ours = config_for(data, **options)
    adam = config_for(data, optimizer="adam", patience=None, epochs=EPOCHS, **options)
    rows = split(data, ours.scale, 0, tuning=True)
    # The peers take no blanks.
    rows = replace(
        rows, **{part: imputed(getattr(rows, part), rows.fill) for part in ("train", "validation", "tuning")}
    )
    shape = Shape(*rows.train.shape, adam.batch(len(rows.train)), adam.layers, adam.output)

    @cache
    def xla_at(rate):
        keras.utils.set_random_seed(0)
        return peer_curve(xla_epochs(rows.train, rows.validation, shape, "adam", rate))

    rate = best_rate(xla_at)
    curves = {OURS: our_curve(ours, rows), ADAM: our_curve(adam, replace(rows, tuning=None)), XLA: xla_at(rate)}
    if name in DRAWN:
        torch.manual_seed(0)
        epochs = torch_epochs(rows.train, rows.validation, shape, "adam", rate)
        curves[TORCH] = peer_curve(epochs, most_seconds=curves[XLA].seconds.max())
    return pd.concat(curves, names=["method", "epoch"])


def kept_race(data, name):
    path = kept_file("quality", name)
    if not path.exists():
        race(data, name).to_csv(path)
        print(name, "done", flush=True)
    return pd.read_csv(path, index_col=[0, 1])


def outcome(curves):
    ours, adam, xla = (curves.loc[method].iloc[-1] for method in (OURS, ADAM, XLA))
    reached = curves.loc[OURS].query("loss <= @xla.loss").seconds
    return {
        "start": curves.loss[OURS, 0],
        "default": ours.loss,
        "Adam": adam.loss,
        "XLA": xla.loss,
        "seconds": ours.seconds,
        "of Adam's time": ours.seconds / adam.seconds,
        "sooner than XLA": xla.seconds / reached.min() if len(reached) else 0.0,
    }


def draw(races):
    with figure(FIGURE, 11, 3.6) as drawing:
        for axes, name in zip(drawing.subplots(1, len(DRAWN)), DRAWN, strict=True):
            curves = races[name]
            for method, colour in {OURS: "crimson", ADAM: "C1", XLA: "C0", TORCH: "0.5"}.items():
                curve = curves.loc[method]
                axes.plot(curve.seconds, curve.loss, color=colour, label=method, linewidth=2 if method == OURS else 1)
            lowest, start = curves.loss.min(), curves.loss[OURS, 0]
            limits = (lowest - 0.1 * (start - lowest), start + 0.8 * (start - lowest))
            axes.set(title=name.rpartition("_")[2], xlabel="seconds", ylim=limits)
            logarithmic(axes, "x")
            axes.set_xlim(left=curves.seconds[OURS, 0] / 3)
            axes.tick_params(which="minor", labelbottom=False)
            axes.xaxis.set(major_locator=LogLocator(subs=(1, 3)), major_formatter="{x:g}")
        drawing.axes[0].set_ylabel("validation loss")
        drawing.legend(*axes.get_legend_handles_labels(), loc="outside lower center", ncols=4, frameon=False)


def main():
    use_one_core()
    sets = {Path(data.name).stem: data for data in [load("synthetic"), *real_tables(), load("mnist")]}
    races = {name: kept_race(data, name) for name, data in sets.items()}
    draw(races)
    table = pd.DataFrame({name: outcome(curves) for name, curves in races.items()}).T
    shares = table["of Adam's time"]
    sooner = table["sooner than XLA"]
    cells = table.map("{:.4g}".format).assign(seconds=table.seconds.map("{:.2g}".format))
    cells[shares.name] = shares.map("{:.0%}".format)
    cells[sooner.name] = sooner.map("{:.1f}x".format).replace("0.0x", "never")
    print(markdown(cells.reset_index(names="data")))
    print(
        f"\nAt or below Adam on {(table.default <= table.Adam).sum()} of {len(table)}, by "
        f"{(1 - table.default / table.Adam).median():.1%} and in {shares.median():.0%} of its time at the median; "
        f"within a third of it on {(shares <= 1 / 3).sum()}. XLA's loss comes {sooner.median():.1f} times sooner."
    )


if __name__ == "__main__":
    main()
