"""The real tables that the benchmarks use. docs/data.md says where each comes from."""

import os
import zlib
from pathlib import Path

from straddled.data.loading import load
from straddled.io.options import ReadOptions

FOLDER = Path(os.environ.get("STRADDLED_DATA", "."))
# The tables here are held to their numbers, so that losses are comparable.
PENGUIN_CATEGORIES = "studyName, Region, Island, Stage, Clutch Completion, Sex"
READINGS = {
    "skab_anomaly-free.csv": ReadOptions(),
    "skab_valve1_0.csv": ReadOptions(label="anomaly", ignore="changepoint"),
    "winequality-white.csv": ReadOptions(label="quality"),
    "AirQualityUCI.csv": ReadOptions(missing="-200"),
    "ECG5000_TRAIN.txt": ReadOptions(label="first"),
    "secom_x_test.csv": ReadOptions(label="y"),
    "penguins_raw.csv": ReadOptions(label="Species", ignore=f"Sample Number, {PENGUIN_CATEGORIES}"),
    "milk-powder.csv": ReadOptions(label="labels"),
}


def table(name):
    return load(FOLDER / "tables" / name, read_options=READINGS[name])


def anomaly_sets():
    paths = sorted(FOLDER.glob("anomaly/*.npz"))
    if not paths:
        raise SystemExit("Set STRADDLED_DATA to a folder with anomaly/ and tables/, as docs/data.md describes.")
    return list(map(load, paths))


def real_tables():
    return [*anomaly_sets(), *map(table, READINGS)]


def layers_for(data):
    """d-64-k-64-d, with k a third of the columns, from 2 to 33."""
    return 64, min(max(len(data.columns) // 3, 2), 33), 64


def kept_file(benchmark, name):
    """Where a long benchmark keeps a finished part, for as long as the source stays the same."""
    root = Path(__file__).parents[1]
    sources = [*sorted(root.glob("src/**/*.py")), root / "benchmarks" / f"{benchmark}.py"]
    folder = root / "out" / benchmark / f"{zlib.crc32(b''.join(map(Path.read_bytes, sources))):x}"
    folder.mkdir(parents=True, exist_ok=True)
    return folder / f"{name}.csv"


def markdown(frame):
    lines = [list(frame.columns), ["---"] * frame.shape[1], *frame.to_numpy()]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)
