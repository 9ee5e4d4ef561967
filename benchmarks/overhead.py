"""What tracking and reports add to the default comparison, and the time of small commands, as whole processes."""

import sys
import tempfile
from pathlib import Path

from measure import run

COMMAND = [sys.executable, "-m", "straddled"]
UNTRACKED = [sys.executable, "-c", "import straddled; straddled.compare()"]


def main():
    with tempfile.TemporaryDirectory() as folder:
        run([sys.executable, Path(__file__).parents[1] / "examples" / "pump_log.py"], folder)
        train = [*COMMAND, "train", "--data", "pump.csv"]
        print(f"The first train, which creates the store: {run(train, folder)[0]:.1f} s")
        print(f"A small train: {run(train, folder)[0]:.1f} s; --help: {run([*COMMAND, '--help'], folder)[0]:.2f} s")
        for _ in range(2):  # in turn, so that a change in the machine's speed shows
            bare, _ = run(UNTRACKED, folder)
            whole, megabytes = run([*COMMAND, "compare", "--out", Path("out", "synthetic").absolute()], folder)
            print(f"The default compare: {whole:.0f} s and {megabytes:.0f} MB; untracked: {bare:.0f} s")
            print(f"Their share: {1 - bare / whole:.1%}", flush=True)


if __name__ == "__main__":
    main()
