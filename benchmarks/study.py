"""`straddled explore` beside a plain Optuna and PyTorch script, with the same space, trials, seeds and epochs.

Ours is the whole process, with MLflow, the plots and one run of the winner's final test. The script is only its search.
It runs with no pruner, and with Optuna's successive halving at our rungs.
The winners are then trained on fresh seeds, and measured on rows that neither search saw.
"""

import sys
import tempfile
import time
from pathlib import Path

import optuna
import pandas as pd
import torch
from measure import run
from peers import torch_loss, torch_model

import straddled
from straddled.data.named import synthetic
from straddled.data.splits import set_aside, split
from straddled.initializers.registry import describe
from straddled.tuning.plan import REDUCTION, StudyPlan
from straddled.tuning.spaces import apply

TRIALS, SEEDS, EPOCHS = 60, 3, 300
DATA = set_aside(synthetic(), seed=0)
PLAN = StudyPlan.plan(DATA, epochs=EPOCHS)


def objective(trial):
    start = apply(PLAN.base, PLAN.space.suggest(trial)).initializer
    trial.set_user_attr("start", describe(start))
    rows, losses = torch.tensor(split(DATA, "minmax", 0).train), []
    for seed in range(SEEDS):
        train, validation = rows[torch.randperm(len(rows))].tensor_split([len(rows) * 4 // 5])
        straddled.initialize(model := torch_model([rows.shape[1], 64, 33, 64, rows.shape[1]]), start, seed)
        optimizer = torch.optim.SGD(model.parameters(), 0.1)
        for epoch in range(1, EPOCHS + 1):
            optimizer.zero_grad()
            torch_loss(model, train).backward()
            optimizer.step()
            if seed == 0 and epoch in PLAN.rungs:
                trial.report(torch_loss(model, validation).item(), epoch)
                if trial.should_prune():
                    raise optuna.TrialPruned
        losses.append(torch_loss(model, validation).item())
    return sum(losses) / SEEDS


def plain_search(pruner, our_seconds):
    torch.manual_seed(0)
    study, began = optuna.create_study(sampler=optuna.samplers.TPESampler(seed=0), pruner=pruner), time.perf_counter()
    for point in PLAN.space.openings(PLAN.base):
        study.enqueue_trial(point)
    study.optimize(objective, TRIALS)
    seconds, winner = time.perf_counter() - began, study.best_trial.user_attrs["start"]
    pruned = len(study.get_trials(states=[optuna.trial.TrialState.PRUNED]))
    print(f"plain script: {seconds:.0f} s ({seconds / our_seconds:.1f}x), {pruned} pruned, winner {winner}")
    return winner


def main():
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-m", "straddled"]
        run([*command, "train", "--epochs", 1], folder)  # creates the store and compiles the engine
        options = ["--trials", TRIALS, "--seeds", SEEDS, "--epochs", EPOCHS, "--runs", 1, "--out", "o"]
        seconds, _ = run([*command, "explore", *options], folder)
        trials = pd.read_csv(Path(folder, "o", "trials.csv"))
    ours = trials.initializer[trials.best].iloc[0]
    print(f"explore: {seconds:.0f} s, {(trials.state == 'PRUNED').sum()} of {TRIALS} pruned, winner {ours}")

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    halving = optuna.pruners.SuccessiveHalvingPruner(min_resource=PLAN.rungs[0], reduction_factor=REDUCTION)
    winners = [ours, *(plain_search(pruner, seconds) for pruner in (optuna.pruners.NopPruner(), halving))]
    summary = straddled.compare(DATA, initializers=",".join(dict.fromkeys(winners)), runs=5, epochs=EPOCHS, seed=1)
    print(summary.table[["initializer", "final_loss", "final_low", "final_high"]].to_string(index=False))


if __name__ == "__main__":
    main()
