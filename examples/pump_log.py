"""Write pump.csv, a made-up sensor log in which flow and pressure follow the speed and a valve."""

import numpy as np
import pandas as pd

rng = np.random.default_rng(0)
speed, valve = rng.uniform(900, 1500, 3000), rng.uniform(0.5, 1, 3000)
readings = {
    "speed": speed,
    "flow": 0.05 * speed * valve,
    "pressure": 4e-6 * speed**2 * (1.5 - valve),
    "current": 2 + 4e-9 * speed**3 * valve,
    "heat": 30 + 0.02 * speed + 10 * (1 - valve),
}
log = pd.DataFrame({name: values * rng.normal(1, 0.005, 3000) for name, values in readings.items()}).round(2)
log.insert(0, "time", pd.date_range("2026-01-01", periods=3000, freq="min"))
log.to_csv("pump.csv", index=False)
