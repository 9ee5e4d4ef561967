"""Where a command's files and progress go."""

import shutil
import sys
import tempfile
import time
from collections.abc import Generator, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..core.errors import StraddledError

if TYPE_CHECKING:
    from ..comparison.plan import Comparison

TABLES = ("summary.csv", "curves.csv", "trials.csv")

out_option = click.option(
    "--out", type=click.Path(file_okay=False, path_type=Path), help="Also write the results here."
)


@contextmanager
def results_folder(out: Path | None, sources: Sequence[str | Path]) -> Iterator[Path]:
    """An empty folder for this command's files, which reach `out` even if the command then fails.

    With no `out` they are only logged, so after a failure they go to the current folder. If there is no room for
    them, they stay where they are.
    """
    if out:
        out.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=out).close()  # so that a folder that cannot be written in is refused now
        inputs = [Path(source).resolve() for source in sources]
        doomed = [out / name for name in TABLES if (out / name).resolve() in inputs]
        description = out / "model" / "MLmodel"
        if description.parent.exists() and not (
            description.is_file() and b"straddled_format" in description.read_bytes()
        ):
            doomed.append(description.parent)
        if doomed:
            raise StraddledError(f"--out would replace {doomed[0]}, which is your own. Choose another folder.")
    folder = Path(tempfile.mkdtemp(prefix="straddled-results-"))
    try:
        yield folder
    except BaseException:  # Ctrl-C too
        if not out and (any(folder.glob("*.csv")) or (folder / "model").exists()):
            out = Path(time.strftime("straddled-results-%Y%m%d-%H%M%S"))
            click.echo(f"Putting what has finished in {out}.", err=True)
        raise
    finally:
        try:
            if out and any(folder.iterdir()):
                _deliver(folder, out)
        except OSError as error:
            raise StraddledError(
                f"{out} cannot take the results: {error.strerror or error}. Copy them from {folder}."
            ) from error
        shutil.rmtree(folder)


def _deliver(folder: Path, out: Path) -> None:
    """Nothing that is there is replaced until all the new files have arrived."""
    out.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".straddled-", dir=out) as draft:
        for path in sorted(folder.rglob("*")):
            copy = Path(draft, path.relative_to(folder))
            if path.is_dir():
                copy.mkdir()
            else:
                shutil.copyfile(path, copy)
        for path in Path(draft).iterdir():
            if path.is_dir():
                shutil.rmtree(out / path.name, ignore_errors=True)
            path.replace(out / path.name)


def progress_bar(total: int, unit: str = "epochs") -> Any:
    from tqdm import tqdm

    layout = "{l_bar}{bar}| {n:,}/{total:,} {unit}, {remaining} left"
    interval = 0.5 if sys.stderr.isatty() else 15  # a log file keeps every update
    return tqdm(
        total=total, unit=unit, bar_format=layout, smoothing=0.02, mininterval=interval, maxinterval=60, leave=False
    )


def with_progress(comparison: "Comparison", jobs: int | None, scheduler: str | None) -> Generator[Any, None, None]:
    """The events of running the comparison, under a progress bar."""
    from ..parallel.executor import Progress

    left = {task: task.config.epochs for task in comparison.trainings if task not in comparison.results}
    with progress_bar(sum(left.values())) as bar:
        for event in comparison.run(jobs, scheduler):
            remaining = event.task.config.epochs - event.points[-1].epoch if isinstance(event, Progress) else 0
            bar.update(left[event.task] - remaining)
            left[event.task] = remaining
            yield event
