"""How often a fault planted in one column is the first reason: `reasons.py`, or `reasons.py oddbench` for choosing.

A model is trained on half of a table's rows. Each other row that it does not flag gets one fault, in a column drawn at
random. Of the rows that are then flagged, we count those whose `reason_1` is that column.
"""

import sys

import numpy as np
import pandas as pd
from tables import FOLDER, READINGS, markdown

import straddled
from straddled.data.loading import load
from straddled.io.options import ReadOptions

MOST_ROWS = 4000
FAULTS = ("3 sd", "6 sd", "x10", "swapped")
MIXED = {
    "tables/penguins_raw.csv": ReadOptions(ignore="Sample Number"),
    "mixed/bank.csv.gz": ReadOptions(label="anomaly"),
    "mixed/nsl_kdd.csv.gz": ReadOptions(label="anomaly"),
}


def real_tables():
    readings = {f"tables/{name}": options for name, options in READINGS.items()} | MIXED
    for name, options in readings.items():
        data = load(FOLDER / name, read_options=options)
        rows = data.rows[data.labels == 0] if data.label_name == "anomaly" else data.rows
        rows = rows[~np.isnan(rows).all(axis=1)]
        frame = data.schema.cells(rows)
        yield data.name, frame if frame.columns[0].isalpha() else frame.add_prefix("x")


def oddbench_tables():
    for path in sorted(FOLDER.glob("oddbench/*.npz"))[::5]:
        yield path.stem, pd.DataFrame(np.load(path)["train"].astype(float)).add_prefix("x")


def trained(frame):
    """A model, and other rows that it does not flag."""
    frame = frame.sample(min(len(frame), MOST_ROWS), random_state=0).reset_index(drop=True)
    model = straddled.train(frame[::2]).model
    others = frame[1::2]
    return model, others[~model.predict(others).is_anomaly].reset_index(drop=True)


def planted(model, clean, fault, rng):
    """The rows that a fault changed, and the column of each. A category can only be swapped."""
    names = [name for name, role in model.roles.items() if role == "number" or fault == "swapped"]
    columns = rng.choice(names, len(clean))
    faulty = clean.copy()
    changed = np.zeros(len(clean), bool)
    for name in np.unique(columns):
        cells = clean[name]
        if fault == "swapped":  # for the value of another row
            wrong = cells.sample(frac=1, random_state=rng).set_axis(cells.index)
        elif fault == "x10":
            wrong = cells * 10
        else:
            wrong = cells + rng.choice([-1, 1], len(cells)) * int(fault[0]) * cells.std()
        chosen = ((columns == name) & cells.notna() & wrong.notna() & (wrong != cells)).to_numpy(bool)
        faulty[name] = cells.mask(chosen, wrong)
        changed |= chosen
    return faulty[changed], columns[changed]


def expectation_errors(model, clean, answers):
    """In standard deviations, for the rows whose first reason is the right column, and a number."""
    errors = np.full(len(answers), np.nan)
    for name, role in model.roles.items():
        is_right = ((answers.reason_1 == name) & (answers.column == name)).to_numpy()
        if role == "number" and clean[name].std() > 0:
            rows = answers[is_right]
            errors[is_right] = np.abs(rows.expected_1.astype(float) - clean[name][rows.index]) / clean[name].std()
    return errors


def flagged_rows(frame):
    """With each one's fault, its column, and how far `expected_1` is from the value before the fault."""
    model, clean = trained(frame)
    rng = np.random.default_rng(0)
    found = []
    for fault in FAULTS:
        faulty, columns = planted(model, clean, fault, rng)
        answers = model.predict(faulty, reasons=2).assign(fault=fault, column=columns)
        answers["miss"] = expectation_errors(model, clean, answers)
        found.append(answers.loc[answers.is_anomaly, ["fault", "column", "reason_1", "reason_2", "miss"]])
    return pd.concat(found)


def measure(flagged):
    is_first = (flagged.reason_1 == flagged.column).to_numpy()
    is_second = (flagged.reason_2 == flagged.column).to_numpy()
    by_fault = pd.Series(is_first).groupby(flagged.fault.to_numpy()).mean().reindex(FAULTS)
    return {
        "flagged": len(flagged),
        **by_fault,
        "all": is_first.mean(),
        "in the first two": (is_first | is_second).mean(),
        "error of expected_1": flagged.miss.median(),
    }


if __name__ == "__main__":
    tables = oddbench_tables() if sys.argv[1:] == ["oddbench"] else real_tables()
    flagged = {name: flagged_rows(frame) for name, frame in tables}
    flagged["together"] = pd.concat(flagged.values())
    table = pd.DataFrame.from_dict({name: measure(rows) for name, rows in flagged.items()}, orient="index")
    print(markdown(table.round(3).astype({"flagged": int}).astype(object).fillna("").reset_index(names="data")))
