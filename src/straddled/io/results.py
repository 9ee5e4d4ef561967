"""The folder that `out` names. We replace only what we wrote there ourselves, and then all of it.

A hidden manifest in the folder has the digest of each thing that we wrote. Whatever is not in it, or has changed
since, is the user's.
"""

import hashlib
import json
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

from ..core.errors import DAMAGE, StraddledError, check_format, listing
from ..core.spelling import spelled
from .files import drafted, scratch_folder

FORMAT = 1
MANIFEST = ".straddled.json"
MODEL = "model"


@dataclass(frozen=True)
class Outputs:
    """What one kind of job may write."""

    kind: str  # such as "training"; a model is replaced only by another of its kind
    patterns: tuple[str, ...]


@dataclass(frozen=True)
class Manifest:
    kind: str
    digests: dict[str, list[str]]  # by name; while a file is being replaced, both the old and the new one are ours

    @classmethod
    def read(cls, out: Path) -> "Manifest":
        try:
            stored = json.loads((out / MANIFEST).read_text(encoding="utf-8"))
            manifest = cls(stored["kind"], dict(stored["digests"]))
            stamp = stored["format"]
        except DAMAGE:
            return cls("", {})
        check_format("folder of results", stamp, FORMAT)
        return manifest

    def write(self, out: Path) -> None:
        with drafted(out / MANIFEST) as draft:
            draft.write_text(json.dumps({"format": FORMAT, **vars(self)}, indent=1), encoding="utf-8")

    def ours(self, out: Path) -> list[Path]:
        """What the folder still holds just as we wrote it."""
        listed = [path for path in out.iterdir() if path.name in self.digests and not path.is_symlink()]
        return [path for path in listed if _digest(path) in self.digests[path.name]]


@contextmanager
def results_folder(
    out: str | PathLike | None, outputs: Outputs, inputs: Sequence[str | Path], echo: Callable[[str], None]
) -> Iterator[Path]:
    """An empty folder for a job's files, which reach `out` when the block ends. A bad `out` is refused at once.

    If the job fails, what it has finished is still kept: in `out` if that holds no earlier results, and otherwise
    in a new folder, which `echo` and the error's notes name.
    """
    target = None if out is None else Path(out).expanduser()
    if target:
        _check_writable(target)
        _check_replaceable(target, outputs, inputs)
    with scratch_folder() as folder:
        try:
            yield folder
        except BaseException as error:  # Ctrl-C too
            if any(folder.glob("*.csv")) or (folder / MODEL).exists():
                if not target or Manifest.read(target).ours(target):
                    target = _new_folder(Path.cwd())
                notice = f"What had finished is in {target}."
                _deliver(folder, target, outputs, inputs)
                echo(notice)
                error.add_note(notice)
            raise
        if target:
            _deliver(folder, target, outputs, inputs)


@contextmanager
def changing_model(model: Path) -> Iterator[None]:
    """While we change a saved model in place. If it was ours to replace, it stays so."""
    out = model.absolute().parent
    manifest = Manifest.read(out)
    was_ours = model.absolute() in manifest.ours(out) if manifest.digests else False
    yield
    if was_ours:
        Manifest(manifest.kind, manifest.digests | {model.name: [_digest(model)]}).write(out)


def _check_writable(out: Path) -> None:
    if out.exists() and not out.is_dir():
        raise StraddledError(f"{spelled('out')} takes a folder, and {out} is a file. Choose another name.")
    out.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out).close()


def _check_replaceable(out: Path, outputs: Outputs, inputs: Sequence[str | Path]) -> None:
    manifest = Manifest.read(out)
    ours = manifest.ours(out)
    if out / MODEL in ours and manifest.kind != outputs.kind:
        raise StraddledError(
            f"{spelled('out')} would remove {out / MODEL}, the model of an earlier {manifest.kind}. "
            "Choose another folder, or move that model."
        )
    sources = [Path(source).resolve() for source in inputs]
    read = [path for path in ours if any(source.is_relative_to(path.resolve()) for source in sources)]
    in_the_way = [path for path in out.iterdir() if _matches(path, outputs) and path not in ours]
    if read or in_the_way:
        raise StraddledError(
            f"{spelled('out')} would replace {listing(sorted(read + in_the_way))}, which is an input, or is not "
            "as straddled wrote it. Choose another folder, or move that away."
        )


def _matches(path: Path, outputs: Outputs) -> bool:
    lowered = Path(path.name.lower())  # Windows and macOS do not tell Summary.csv from summary.csv
    return any(map(lowered.match, outputs.patterns))


def _deliver(folder: Path, out: Path, outputs: Outputs, inputs: Sequence[str | Path]) -> None:
    try:
        _check_replaceable(out, outputs, inputs)  # again, as hours may have passed
        _replace(folder, out, outputs.kind)
    except (OSError, StraddledError) as error:
        kept = _new_folder(Path(tempfile.gettempdir()))
        for path in folder.iterdir():
            path.rename(kept / path.name)
        cause = str(getattr(error, "strerror", None) or error).rstrip(".")
        raise StraddledError(f"{out} cannot take the results: {cause}. Copy them from {kept}.") from error


def _replace(folder: Path, out: Path, kind: str) -> None:
    """The new files arrive beside the old ones first, so that all that is left to do is renaming."""
    manifest = Manifest.read(out)
    earlier = manifest.ours(out)
    with scratch_folder(out) as scratch:
        new = shutil.copytree(folder, scratch / "new")
        digests = {path.name: [_digest(path)] for path in new.iterdir()}
        both = digests | {path.name: manifest.digests[path.name] + digests.get(path.name, []) for path in earlier}
        Manifest(kind, both).write(out)
        for path in earlier:
            if path.is_file() and path.name in digests:
                shutil.copymode(path, new / path.name)
            else:
                path.rename(scratch / path.name)
        for name in digests:
            (new / name).replace(out / name)
        Manifest(kind, digests).write(out)


def _new_folder(parent: Path) -> Path:
    return Path(tempfile.mkdtemp(prefix=time.strftime("straddled-results-%Y%m%d-%H%M%S-"), dir=parent))


def _digest(path: Path) -> str:
    """Of a file, or of the names and contents of a folder's files. What merely using a model leaves does not count."""
    digest = hashlib.sha256()
    for file in sorted(path.rglob("*")) if path.is_dir() else [path]:
        is_trace = "__pycache__" in file.parts or file.name in ("index.lock", ".DS_Store")
        if file.is_file() and not is_trace:
            digest.update(file.relative_to(path).as_posix().encode(errors="replace"))
            with file.open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
    return digest.hexdigest()
