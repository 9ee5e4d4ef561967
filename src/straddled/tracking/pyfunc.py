"""MLflow pyfunc models that carry their own code, and so need no install of this package."""

import hashlib
import re
import shutil
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow.pyfunc
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema
from mlflow.types.schema import AnyType

from ..core.errors import StraddledError, listing
from ..detection import storage
from ..detection.model import Model
from ..features.columns import numbered
from ..io.files import drafted, scratch_folder

SHARED_PACKAGES = ("core", "nn", "features")
OUTPUT_TYPES = {"b": "boolean", "f": "double", "i": "long"}  # by NumPy's kind; the rest is text
# Every file that we, or MLflow on our behalf, put in the folder of a model.
OWN_FILES = re.compile(
    r"MLmodel|conda\.yaml|python_env\.yaml|requirements\.txt|(serving_)?input_example\.json"
    r"|environment_variables\.txt|registered_model_meta|(.*/)?\.DS_Store"
    r"|data/autoencoder/(model\.json|arrays\.npz)|code/straddled_[0-9a-f]{12}/.*\.pyc?"
)


def save_model(model: Model, folder: Path) -> None:
    _check_replaceable(folder)
    target = folder.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    with scratch_folder(target.parent) as scratch:
        data = scratch / storage.WITHIN_MLFLOW_MODEL.name
        storage.save(model, data)
        save_bundled(
            scratch / "new",
            "tracking.serving",
            data,
            package="detection",
            signature=_signature(model),
            input_example=model.example,
            metadata={"straddled_format": storage.FORMAT, "threshold": model.threshold(), "history": model.history},
        )
        _swap_in(scratch / "new", target, aside=scratch / "old")


def _swap_in(new: Path, target: Path, aside: Path) -> None:
    """No rename replaces a folder that has files, so the old one first moves aside. A reader never sees a mixture."""
    try:
        if target.exists():
            shutil.copymode(target, new)
            target.rename(aside)
        new.rename(target)
    finally:
        if aside.exists() and not target.exists():
            aside.rename(target)


def _check_replaceable(folder: Path) -> None:
    remedy = "Choose a new or empty folder."
    if folder.is_file():
        raise StraddledError(f"{folder} is a file, and a model is saved as a folder. {remedy}")
    if Path.cwd().is_relative_to(folder.resolve()):
        raise StraddledError(f"A model is saved as a folder of its own, and {folder} is the current one. {remedy}")
    files = sorted(
        path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_symlink() or path.is_file()
    )
    holds_our_model = (folder / storage.WITHIN_MLFLOW_MODEL / "model.json").is_file()
    foreign = [name for name in files if not (holds_our_model and OWN_FILES.fullmatch(name))]
    if foreign:
        raise StraddledError(f"Saving the model in {folder} would remove {listing(foreign, 3)}. {remedy}")


def _signature(model: Model) -> ModelSignature:
    # Inputs without names are the only way that MLflow lets a plain array in.
    names = tuple(model.example.columns)
    is_positional = names == numbered(len(names))
    # Any type, because "double" would refuse integers.
    inputs = [ColSpec(AnyType(), None if is_positional else name) for name in names]
    answers = model.predict(model.example)
    outputs = [ColSpec(OUTPUT_TYPES.get(dtype.kind, "string"), name) for name, dtype in answers.dtypes.items()]
    params = [
        ParamSpec("quantile", "double", float(model.quantile)),
        ParamSpec("reconstruct", "boolean", False),
        ParamSpec("reasons", "long", 0),
        ParamSpec("top", "long", 0),  # every row, since a default cannot be None
    ]
    return ModelSignature(Schema(inputs), Schema(outputs), ParamSchema(params))


def save_bundled(
    folder: Path, loader: str, data: Path, needs: Sequence[str] = (), package: str = "", **options: Any
) -> None:
    """`loader` is one of our modules. It may import `SHARED_PACKAGES` and `package`, which is by default its own."""
    requirements = [f"{name}=={version(name)}" for name in ("mlflow-skinny", "numpy", "pandas", *needs)]
    with scratch_folder() as scratch, drafted(folder) as draft:
        code = _bundle(scratch, loader, package or loader.partition(".")[0])
        mlflow.pyfunc.save_model(
            str(draft),
            loader_module=f"{code.name}.{loader}",
            data_path=str(data),
            code_paths=[str(code)],
            pip_requirements=requirements,
            **options,
        )


def _bundle(scratch: Path, loader: str, package: str) -> Path:
    """A copy of the source. Its name is its digest, so it shadows neither us nor another model's copy."""
    root = Path(__file__).parents[1]
    paths = {path for name in (*SHARED_PACKAGES, package) for path in (root / name).rglob("*.py")}
    paths.add(root.joinpath(*loader.split(".")).with_suffix(".py"))
    sources = {path.relative_to(root): path.read_bytes() for path in sorted(paths)}
    digest = hashlib.sha256(b"".join(sources.values())).hexdigest()[:12]
    copy = scratch / f"straddled_{digest}"
    for path, content in sources.items():
        (copy / path).parent.mkdir(parents=True, exist_ok=True)
        (copy / path).write_bytes(content)
        (copy / path).with_name("__init__.py").touch()
    (copy / "__init__.py").touch()
    return copy
