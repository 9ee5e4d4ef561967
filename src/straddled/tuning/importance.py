"""Which parameters decided how the trials ranked. It is read from the table of trials alone, so the two agree."""

import numpy as np
import pandas as pd
from sklearn.ensemble import ExtraTreesRegressor
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold

from .objectives import OBJECTIVES
from .trials import varied_parameters

FEWEST_RANKED = 20  # trials, pruned ones included
FEWEST_FINISHED = 5
LEAST_EXPLAINED = 0.3  # of the variance in rank, on trials that the forest was not fitted to
FOLDS = 5
SHUFFLES = 10


def importances(table: pd.DataFrame, objective: str) -> pd.Series:
    """The share of the variance in rank that a forest no longer predicts once a parameter is shuffled, largest first.

    Empty if there are too few trials, or if the parameters do not predict their ranks.
    """
    ended = table[table.state.isin(["COMPLETE", "PRUNED"])]
    if len(ended) < FEWEST_RANKED or np.isfinite(ended[objective]).sum() < FEWEST_FINISHED:
        return pd.Series(dtype=float)
    parameters = varied_parameters(ended)
    if parameters.empty:
        return pd.Series(dtype=float)
    # As ranks too, so that words, switches and log scales are alike. 0 is a parameter that a trial did not have.
    features = parameters.apply(lambda column: pd.factorize(column, sort=column.dtype.kind in "if")[0] + 1).to_numpy()
    explained, *without_each = _explained(features, _ranks(ended, objective))
    if explained < LEAST_EXPLAINED:
        return pd.Series(dtype=float)
    losses = explained - pd.Series(without_each, index=parameters.columns)
    return losses.clip(lower=0).sort_values(ascending=False)


def best_single_change(table: pd.DataFrame, objective: str) -> tuple[str, int] | None:
    """Of the trials that changed one parameter of the first trial's and beat it: that parameter, and the best trial.

    They share their seeds with the first, so this holds even where there are too few trials for `importances`.
    """
    values = OBJECTIVES[objective].sign * table[objective]
    parameters = varied_parameters(table).astype(object).fillna("")
    differs = parameters != parameters.iloc[0]
    for place in values[values < values.iloc[0]].sort_values().index:
        changed = set(differs.columns[differs.loc[place]])
        if "initializer" in changed:  # which brings its own options
            changed = {name for name in changed if name.startswith("training.")} | {"initializer"}
        if len(changed) == 1:
            return changed.pop(), int(table.number[place])
    return None


def _ranks(ended: pd.DataFrame, objective: str) -> np.ndarray:
    """Finished trials by their value, then pruned ones by how far they got and their loss there, then diverged ones."""
    value = OBJECTIVES[objective].sign * ended[objective]
    is_pruned = ended.state == "PRUNED"
    stage = np.select([is_pruned, np.isinf(value)], [-ended.pruned_at_epoch.astype(float), np.inf], default=-np.inf)
    order = pd.DataFrame({"stage": stage, "value": value.mask(is_pruned, ended.pruned_at_loss.astype(float))})
    return order.groupby(["stage", "value"]).ngroup().rank().to_numpy()


def _explained(features: np.ndarray, ranks: np.ndarray) -> list[float]:
    """The cross-validated R² with all features, and then with each one shuffled."""
    rng = np.random.default_rng(0)
    versions = [np.tile(features, (SHUFFLES, 1, 1)) for _ in range(features.shape[1] + 1)]
    for column, version in enumerate(versions[1:]):
        version[:, :, column] = rng.permuted(version[:, :, column], axis=1)
    inputs = np.array(versions)  # versions, shuffles, trials, features
    predicted = np.empty(inputs.shape[:-1])
    for fitted, held_out in KFold(FOLDS, shuffle=True, random_state=0).split(features):
        forest = ExtraTreesRegressor(50, min_samples_leaf=2, random_state=0).fit(features[fitted], ranks[fitted])
        rows = inputs[:, :, held_out]
        predicted[:, :, held_out] = forest.predict(rows.reshape(-1, features.shape[1])).reshape(rows.shape[:-1])
    return [float(r2_score(np.tile(ranks, SHUFFLES), version.ravel())) for version in predicted]
