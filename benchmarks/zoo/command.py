"""The zoo's options, and the order of its runs."""

import argparse
from pathlib import Path

from tables import FOLDER

from .picture import draw
from .report import report
from .runs import INITIALIZERS, PUBLISHED, ZOO, Run, runs_of

ROOT = Path(__file__).parents[2]


def parse():
    parser = argparse.ArgumentParser("python benchmarks/zoo", description="Run what is not yet kept, and report.")
    option = parser.add_argument
    option("--models", nargs="+", choices=ZOO, default=list(ZOO), metavar="NAME", help=", ".join(ZOO))
    option("--initializers", "--starts", nargs="+", choices=INITIALIZERS, default=INITIALIZERS)
    option("--seeds", type=int, default=3, help="how many, counted from 0")
    option("--redo", nargs="+", choices=INITIALIZERS, default=[], help="run these again though they are kept")
    option("--keep", type=Path, default=ROOT / "out" / "zoo", metavar="FOLDER", help="where finished runs are kept")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--report", action="store_true", help="run nothing")
    instead("--published", action="store_true", help="run only the Keras example, on all of MNIST, from pca")
    instead("--figure", action="store_true", help="only draw docs/img/zoo.png")
    return parser.parse_args()


def finish(runs, options):
    """These runs are all of one model."""
    wanted = [run for run in runs if run.initializer in options.redo or not run.kept(options.keep)]
    if not wanted:
        return
    split = wanted[0].entry.data()
    for run in wanted:
        result = run.keep(options.keep, split)
        if "refused" in result:
            print(f"{run.name}: {result['refused']}", flush=True)
        else:
            first, *_, last = result["curve"]
            seconds = f"{result['initializer_seconds']:.2f} s + {last['seconds']:.2f} s"
            print(f"{run.name}: {first['loss']:.4g} to {last['loss']:.4g} in {seconds}", flush=True)


def main():
    options = parse()
    if not (FOLDER / "mnist").is_dir():
        raise SystemExit("Set STRADDLED_DATA to a folder with mnist/, cifar10/, adbench/, series/skab/ and tables/.")
    if options.figure:
        draw(ROOT / "docs" / "img" / "zoo.png")
        return
    options.keep.mkdir(parents=True, exist_ok=True)
    entries = [ZOO[name] for name in options.models]
    if options.published:
        finish([Run(PUBLISHED, "pca", 0)], options)
    elif not options.report:
        for initializer in options.initializers:
            for entry in entries:
                finish(runs_of(entry, initializer, options.seeds), options)
    report(entries, options.seeds, options.keep)
