"""Anomaly detection beside PyOD's detectors and the published results, and what each part of the score earns.

`anomaly.py` runs all three suites, and `anomaly.py mixed` just that one. Each trial is kept in out/anomaly/, so a run
that is cut short goes on where it was: the peers' for good, and ours for as long as the source stays the same.
"""

import sys
import time
import warnings
from pathlib import Path

import pandas as pd
from anomaly_peers import PEERS, peer_scores
from anomaly_tasks import names, task
from sklearn.metrics import average_precision_score, roc_auc_score
from tables import FOLDER, kept_file, markdown

import straddled
from straddled.detection.detector import distances_in

SEEDS = {"adbench": 3, "mixed": 10, "oddbench": 1}  # the mixed tables have few anomalies, and OddBench many tables
PROTOCOLS = {"adbench": ["one-class", "unlabelled"], "mixed": ["unlabelled"], "oddbench": ["one-class", "unlabelled"]}
OURS = "straddled"
CLEAN = "straddled at contamination 0"
ADAM = "straddled with Adam"
OPTIONS = {OURS: {}, CLEAN: {"contamination": 0}, ADAM: {"optimizer": "adam"}}
SLOWEST = "PyOD's autoencoder"  # not run on OddBench
KEYS = ["suite", "protocol", "data", "seed", "method"]
COLUMNS = [*KEYS, "AUROC", "precision", "seconds"]
PEERS_FILE = Path(__file__).parents[1] / "out" / "anomaly" / "peers.csv"
LOSS = 0.05  # in AUROC, for a set to be listed as lost


def trials(suites, our_file):
    """Every trial of these suites, from the files that keep them; any that they lack is run first."""
    done = set(kept(our_file, PEERS_FILE)[KEYS].itertuples(index=False, name=None))
    for suite in suites:
        for seed in range(SEEDS[suite]):
            for name in names(suite):
                for protocol in PROTOCOLS[suite]:
                    key = (suite, protocol, name, seed)
                    for method in methods(suite, protocol):
                        if (*key, method) not in done:
                            run(key, method, PEERS_FILE if method in PEERS else our_file)
    return kept(our_file, PEERS_FILE).query("suite in @suites and seed < suite.map(@SEEDS)")


def methods(suite, protocol):
    peers = [peer for peer in PEERS if (suite, peer) != ("oddbench", SLOWEST)]
    return [OURS, CLEAN, ADAM, *peers] if (suite, protocol) == ("adbench", "one-class") else [OURS, ADAM, *peers]


def kept(*paths):
    tables = [pd.read_csv(path, names=COLUMNS) for path in paths if path.exists()]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=COLUMNS)


def run(key, method, path):
    suite, protocol, name, seed = key
    rows = task(suite, name, protocol, seed)
    if not rows.labels.any():  # the sample has none of the table's few anomalies
        return
    began = time.process_time()
    if method in PEERS:
        scores = {method: peer_scores(method, rows, seed)}
    else:
        model = straddled.train(rows.train, seed=seed, jobs=1, **OPTIONS[method]).model
        scores = {method: model.assess(rows.test).score}
    seconds = time.process_time() - began
    if method == OURS and seed == 0:
        scores |= ablations(model, rows.test)
    results = [
        (*key, each, roc_auc_score(rows.labels, values), average_precision_score(rows.labels, values), seconds)
        for each, values in scores.items()
    ]
    pd.DataFrame(results).to_csv(path, mode="a", header=False, index=False)


def ablations(model, rows):
    """The scores with each part left out, and with each alone."""
    evidence = model.examine(model.encoder.encode(rows))
    findings = {name: part.inspect(evidence) for name, part in model.detector.parts.items()}
    findings = {name: finding for name, finding in findings.items() if finding.distances is not None}
    calibration = model.detector.calibration
    deviations = pd.DataFrame(calibration.deviations(distances_in(list(findings.values()))), columns=list(findings))
    scores = {}
    for name in findings:
        scores[f"without {name}"] = calibration.combined(deviations.drop(columns=name).to_numpy())
        scores[f"only {name}"] = deviations[name]
    return {"without clashes": calibration.combined(deviations.to_numpy())} | scores  # which take a category


def published(measure):
    table = pd.read_csv(FOLDER / "adbench" / f"published_{measure}.csv", index_col="dataset")
    return table.loc[[set_name(name) for name in names("adbench")]].mean()


def set_name(file_name):
    return file_name.removesuffix(".npz").removesuffix(".csv.gz").lstrip("0123456789").removeprefix("_")


def means(trials):
    """Over the seeds, and then over the sets."""
    by_set = trials.groupby(["method", "suite", "protocol", "data"], sort=False)[["AUROC", "precision"]].mean()
    return by_set.groupby(["method", "suite", "protocol"], sort=False).mean()


def print_table(figures):
    cells = figures.AUROC.map("{:.3f}".format) + figures.precision.map(" ({:.3f})".format)
    table = cells.unstack(["suite", "protocol"]).reindex(figures.index.unique("method")).sort_index(axis=1)
    table.columns = [", ".join(column) for column in table.columns]
    print(markdown(table.fillna("").reset_index()), end="\n\n")


def print_losses(trials):
    """Against the peer with the best mean under each protocol."""
    for (suite, protocol), part in trials.query("suite != 'oddbench'").groupby(["suite", "protocol"]):
        table = part.pivot_table("AUROC", "data", "method").rename(index=set_name)
        strongest = table[list(PEERS)].mean().idxmax()
        gaps = (table[OURS] - table[strongest]).sort_values()
        lost = ", ".join(f"{name} ({gap:.2f})" for name, gap in gaps[gaps < -LOSS].items())
        print(f"{suite}, {protocol}: behind {strongest} on {(gaps < 0).sum()} of {len(gaps)} sets; most on {lost}.")


def print_gains_on_adam(trials):
    """With the standard error of the mean over the trials."""
    table = trials.pivot_table("AUROC", KEYS[:-1], "method")
    for (suite, protocol), gains in (table[OURS] - table[ADAM]).groupby(["suite", "protocol"]):
        print(f"{suite}, {protocol}: {gains.mean():+.4f} ± {gains.sem():.4f} against Adam.")


def main(suites):
    warnings.simplefilter("ignore")  # the peers warn of constant columns
    results = trials(suites, kept_file("anomaly", "ours"))
    is_ablation = results.method.str.match("without |only ")
    figures = means(results[~is_ablation])
    if "adbench" in suites:
        for method, auroc in published("auroc").nlargest(2).items():
            figures.loc[f"{method}, published", "adbench", "one-class"] = [auroc, published("auprc")[method]]
    print_table(figures)
    print_table(means(results[(results.seed == 0) & (is_ablation | (results.method == OURS))]))
    print_losses(results[~is_ablation])
    print_gains_on_adam(results)


if __name__ == "__main__":
    main(sys.argv[1:] or list(SEEDS))
