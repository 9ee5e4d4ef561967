"""Write pump.csv, a made-up sensor log in which flow and pressure follow the speed and a valve.

The pump runs faster by day. On the 18th, the sensor of its heat sticks for five hours.
"""

import numpy as np
import pandas as pd

ROWS = 3000
rng = np.random.default_rng(0)
time = pd.date_range("2026-01-01", periods=ROWS, freq="10min")


def swaying():
    """Between -1 and 1, and each value much like the one before."""
    return np.tanh(3 * pd.Series(rng.normal(size=ROWS + 100)).ewm(span=20).mean().to_numpy()[100:])


speed = 1200 - 150 * np.cos(2 * np.pi * np.arange(ROWS) / 144) + 150 * swaying()
valve = 0.75 + 0.25 * swaying()
readings = {
    "speed": speed,
    "flow": 0.05 * speed * valve,
    "pressure": 4e-6 * speed**2 * (1.5 - valve),
    "current": 2 + 4e-9 * speed**3 * valve,
    "heat": 30 + 0.02 * speed + 10 * (1 - valve),
}
log = pd.DataFrame({name: values * rng.normal(1, 0.005, ROWS) for name, values in readings.items()}, time).round(2)
log.loc["2026-01-18 09:00":"2026-01-18 14:00", "heat"] = log.heat["2026-01-18 09:00"]
log.to_csv("pump.csv", index_label="time")
