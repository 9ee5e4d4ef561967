"""The table and the figure of `hash evaluate`."""

from pathlib import Path

import pandas as pd

from ..hashing.evaluation import DEPTHS
from .figures import figure, logarithmic

SHOWN = ["method", "bits", "precision_at_10", "precision_at_100", "recall_at_100", "recall_at_1000", "fit_seconds"]


def retrieval_in_words(table: pd.DataFrame) -> str:
    shown = table[SHOWN].astype({"bits": object}).fillna("")
    return str(shown.to_string(index=False, float_format="{:.3f}".format))


def write_retrieval(table: pd.DataFrame, folder: Path) -> None:
    table.to_csv(folder / "summary.csv", index=False)
    with figure(folder / "precision_recall.png", 8, 4.5) as drawing:
        axes = drawing.subplots()
        for _, row in table.iterrows():
            recall = [row[f"recall_at_{depth}"] for depth in sorted(DEPTHS)]
            precision = [row[f"precision_at_{depth}"] for depth in sorted(DEPTHS)]
            label = row.method if pd.isna(row.bits) else f"{row.method}, {row.bits} bits"
            axes.plot(recall, precision, "o-", label=label)
        logarithmic(axes, "x")
        axes.tick_params("x", which="minor", labelbottom=False)
        axes.set(xlabel="recall, at 1, 10, 100 and 1,000 documents", ylabel="precision", ylim=(0, 1.02))
        drawing.legend(loc="outside right center")
