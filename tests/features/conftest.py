import numpy as np
import pandas as pd
import pytest


@pytest.fixture(scope="session")
def plant(sensors):
    """Makes tables with every kind of column. `mode` follows `speed`, and `open` follows `heat`."""

    def make(count=600, seed=0):
        rng = np.random.default_rng(seed)
        table = sensors(count, seed)
        return table.assign(
            mode=np.array(["idle", "run", "boost"])[np.digitize(table.speed, [875, 925])],
            open=table.heat > 60,
            shift=rng.choice(["early", "late", "night"], count),
            at=pd.date_range("2024-01-01", periods=count, freq="min") + pd.Timedelta(days=seed),
            serial=[f"S{seed}-{row}" for row in range(count)],
            note=[f"checked by the crew in round {row}" for row in range(count)],
        )

    return make
