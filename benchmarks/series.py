"""Logs in time, beside the published figures, our own model without `time`, and flagging every row.

`series.py` runs every part, and `series.py skab planted` just those. The part `spacecraft` takes VUS-PR from TSB-AD:
`pip install statsmodels`, then `pip install --no-deps TSB-AD`.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from measure import processor_seconds, run
from sklearn.metrics import average_precision_score
from tables import FOLDER, markdown

import straddled

SERIES = FOLDER / "series"
TIMED = "straddled with time"
UNTIMED = "straddled without time"
EVERY_ROW = "flagging every row"
SKAB_TRAINING_ROWS = 400
SKAB_BEST = {"method": "best published, a convolutional autoencoder", "F1": 0.78, "false alarms": 0.136}
FAULT_ROWS = 200
PLACES = 5  # at which each fault is planted in each column


def answers(log, training_rows, clock):
    """For each method, every row's score and flag, from a model of the first rows."""
    found = {EVERY_ROW: pd.DataFrame({"score": 1.0, "is_anomaly": True}, log.index)}
    for method, options in {TIMED: {"time": clock}, UNTIMED: {}}.items():
        try:
            found[method] = straddled.train(log[:training_rows], **options).model.predict(log).fillna({"score": 0})
        except straddled.StraddledError as error:  # rows that are all the same make no model, and so raise no alarm
            print(error, file=sys.stderr)
            found[method] = found[EVERY_ROW].assign(is_anomaly=False)
    return found


def pooled(flags):
    """From a table of `method`, `is_flagged` and `is_anomaly`, for all the test rows."""

    def measures(rows):
        hits = (rows.is_flagged & rows.is_anomaly).sum()
        f1 = 2 * hits / (rows.is_flagged.sum() + rows.is_anomaly.sum())
        return pd.Series({"F1": f1, "false alarms": rows.is_flagged[~rows.is_anomaly].mean()})

    return pd.concat(flags).groupby("method").apply(measures).reset_index()


def skab():
    flags = []
    for path in sorted(SERIES.glob("skab/*.csv")):
        log = pd.read_csv(path, sep=";").drop(columns="changepoint")
        is_anomaly = log.pop("anomaly") > 0
        for method, found in answers(log, SKAB_TRAINING_ROWS, "datetime").items():
            rows = pd.DataFrame({"method": method, "is_flagged": found.is_anomaly, "is_anomaly": is_anomaly})
            flags.append(rows[SKAB_TRAINING_ROWS:])
    return pd.concat([pooled(flags), pd.DataFrame([SKAB_BEST])])


def nab():
    """On which the method was chosen. It trains up to the first anomaly, on 15% to 30% of the rows."""
    flags = []
    precisions = []
    for path in sorted(SERIES.glob("nab/*.csv.gz")):
        log = pd.read_csv(path)
        is_anomaly = log.pop("anomaly") > 0
        first = int(np.clip(is_anomaly.argmax(), 0.15 * len(log), 0.3 * len(log)))
        if not is_anomaly[first:].any():
            continue
        for method, found in answers(log, first, "timestamp").items():
            rows = pd.DataFrame({"method": method, "is_flagged": found.is_anomaly, "is_anomaly": is_anomaly})
            flags.append(rows[first:])
            precisions.append((method, average_precision_score(is_anomaly[first:], found.score[first:])))
    means = pd.DataFrame(precisions, columns=["method", "average precision"]).groupby("method").mean()
    return pooled(flags).join(means, on="method")


def spacecraft():
    from TSB_AD.evaluation.basic_metrics import generate_curve
    from TSB_AD.utils.slidingWindows import find_length_rank

    published = pd.read_csv(SERIES / "spacecraft" / "published_vus_pr.csv", index_col="channel")
    training_rows = published.pop("train_rows")
    ours = {}
    for channel in published.index:
        log = pd.read_csv(SERIES / "spacecraft" / f"{channel}.csv.gz")
        labels = log.pop("anomaly").to_numpy(int)
        buffer = find_length_rank(log.iloc[:, 0].to_numpy(), rank=1)  # as TSB-AD's own runs take it
        found = answers(log, training_rows[channel], "rows")
        ours[channel] = {
            name: generate_curve(labels, each.score.to_numpy(), buffer)[-1] for name, each in found.items()
        }
    table = pd.DataFrame(ours).T.join(published.add_prefix("published: "))
    wins = table.lt(table[TIMED], axis="index").sum()
    return pd.DataFrame({"VUS-PR": table.mean(), "channels on which time wins": wins}).reset_index(names="method")


def with_fault(values, start, fault, deviation):
    changed = values.copy()
    span = slice(start, start + FAULT_ROWS)
    if fault == "spike":
        changed[start] += 8 * deviation
        return changed
    if fault == "stuck sensor":
        changed[span] = values[start]
    elif fault == "slow drift":
        changed[span] += np.linspace(0, 8 * deviation, FAULT_ROWS)
    else:  # by half a day, in a log of hours
        changed[span] = values[start - 12 : start - 12 + FAULT_ROWS]
    return changed


def planted():
    """Each fault, in each column of two real logs, at several places. The first half of a log is trained on."""
    rig = pd.read_csv(FOLDER / "tables" / "skab_anomaly-free.csv", sep=";")
    air = pd.read_csv(FOLDER / "tables" / "AirQualityUCI.csv", sep=";", decimal=",", na_values=[-200], nrows=5000)
    air = air.filter(regex=r"Date|Time|PT08|^T$|RH")
    rng = np.random.default_rng(7)
    trials = []
    for name, log, clock, faults in [
        ("pump rig", rig, "datetime", ["stuck sensor", "slow drift", "spike"]),
        ("air quality", air, "Date, Time", ["stuck sensor", "shifted phase", "slow drift", "spike"]),
    ]:
        half = len(log) // 2
        model = straddled.train(log[:half], time=clock).model
        later = log[half:].reset_index(drop=True)
        is_quiet = ~model.predict(later).is_anomaly & later.notna().all(axis=1)
        room = FAULT_ROWS + 2 * model.history
        starts = np.flatnonzero(is_quiet.rolling(room).min() == 1) - room + 1
        for column in model.columns:
            for fault in faults:
                for start in rng.choice(starts, PLACES):
                    part = later[start : start + room]
                    values = with_fault(part[column].to_numpy(float), model.history, fault, log[column][:half].std())
                    events = model.events(part.assign(**{column: values}))
                    is_right = events.worst_column.tolist() == [column]
                    trials.append((name, fault, column, len(events) > 0, is_right))
    table = pd.DataFrame(trials, columns=["log", "fault", "column", "found", "one event that names its column"])
    shares = table.drop(columns="column").groupby(["log", "fault"], sort=False)
    return shares.mean().assign(trials=shares.size()).reset_index()


def timed(arguments, folder):
    """A command's CPU seconds, as if it had one core, and its peak megabytes."""
    before = processor_seconds()
    _, megabytes = run([sys.executable, "-m", "straddled", *arguments.split()], folder)
    return processor_seconds() - before, megabytes


def speed():
    """A million rows of 10 columns. A command is timed as a whole process, from CSV to CSV."""
    count = 1_000_000
    log = pd.DataFrame(np.random.default_rng(0).normal(size=(count, 10))).ewm(span=10).mean().round(4).add_prefix("c")
    log.insert(0, "time", pd.date_range("2026-01-01", periods=count, freq="s"))
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        log.to_csv(Path(folder, "log.csv"), index=False)
        for window in ("auto", "2000"):
            training = timed(f"train --data log.csv --time time --window {window} --out {window}", folder)
            seconds, megabytes = timed(f"predict {window}/model log.csv --out scores.csv", folder)
            model = straddled.load(Path(folder, window, "model"))
            began = time.process_time()
            model.predict(log)
            call = time.process_time() - began
            rows.append((model.window, *training, count / seconds, megabytes, count / call))
    columns = ["window", "train, CPU s", "train, MB", "predict, rows/CPU s", "predict, MB", "the call, rows/CPU s"]
    return pd.DataFrame(rows, columns=columns).round().astype(int)


PARTS = {part.__name__: part for part in (skab, spacecraft, nab, planted, speed)}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        print(f"\n## {name}\n\n{markdown(PARTS[name]().round(3))}", flush=True)
