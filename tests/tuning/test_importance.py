import numpy as np
import pandas as pd
import pytest

from straddled.tuning.importance import importances


def trials(count, finished, seed=0, effect=1.0):
    """A table in which only the gain matters, and all but the best trials were pruned."""
    rng = np.random.default_rng(seed)
    gain = rng.uniform(0.25, 4, count)
    loss = pd.Series(effect * np.abs(gain - 2) + 0.05 * rng.random(count))
    kept = loss.rank() <= finished
    return pd.DataFrame(
        {
            "state": np.where(kept, "COMPLETE", "PRUNED"),
            "final_loss": loss.where(kept),
            "pruned_at_epoch": pd.Series(3, loss.index).mask(kept),
            "pruned_at_loss": loss.mask(kept),
            "initializer": "straddled",
            "straddled.noise": rng.random(count),
            "straddled.gain": gain,
            "straddled.scaling": rng.choice(["none", "even", None], count),
        }
    )


@pytest.mark.parametrize("seed", range(3))
def test_only_what_matters_in_the_table_is_important(seed):
    found = importances(trials(40, 8, seed), "final_loss")
    assert found.index[0] == "straddled.gain" and found.iloc[1] < 0.1 * found.iloc[0]
    assert importances(trials(40, 8, seed, effect=0), "final_loss").empty


def test_too_few_trials_give_none():
    assert importances(trials(60, 3), "final_loss").empty
    assert importances(trials(12, 12), "final_loss").empty
