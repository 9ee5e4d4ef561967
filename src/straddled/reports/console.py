"""What a job says while it runs."""

import os
import sys
from dataclasses import dataclass
from typing import Any, TextIO


@dataclass(frozen=True)
class Console:
    """Unless it is verbose, it says nothing."""

    verbose: bool = False

    def echo(self, *lines: str) -> None:
        self._write(sys.stdout, "".join(f"{line}\n" for line in lines))

    def warn(self, line: str) -> None:
        self._write(sys.stderr, f"{line}\n")

    def progress_bar(self, total: int, unit: str = "epochs") -> Any:
        from tqdm import tqdm

        return tqdm(
            total=total,
            unit=unit,
            disable=not self.verbose,
            file=_Forgiving(sys.stderr),
            bar_format="{l_bar}{bar}| {n:,}/{total:,} {unit}, {remaining} left",
            smoothing=0.02,
            mininterval=0.5 if sys.stderr.isatty() else 15,  # a log file keeps every update
            maxinterval=60,
            dynamic_ncols=True,
            leave=False,
        )

    def _write(self, stream: TextIO, text: str) -> None:
        if self.verbose:
            _Forgiving(stream).write(text)


class _Forgiving:
    """A stream whose reader may leave, as `head` does. The job's real results are elsewhere, so it goes on."""

    def __init__(self, stream: TextIO) -> None:
        self.stream = stream

    def write(self, text: str) -> None:
        try:
            self.stream.write(text)
            self.stream.flush()
        except BrokenPipeError:
            with open(os.devnull, "w") as nowhere:  # noqa: PTH123
                os.dup2(nowhere.fileno(), self.stream.fileno())

    def __getattr__(self, name: str) -> Any:
        return getattr(self.stream, name)
