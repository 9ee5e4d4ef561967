"""`straddled.register_model`."""

from typing import TYPE_CHECKING, Any, Protocol

from ..core.errors import StraddledError
from ..core.options import parse_options
from ..core.spelling import spelled
from ..io.options import ReadOptions
from ..reports.console import Console

if TYPE_CHECKING:
    from ..tracking.registry import Registration


class Result(Protocol):
    """What `train`, `compare` and `explore` return."""

    @property
    def run_id(self) -> str | None: ...


def register_model(
    result: Result | str | None, name: str, *, validation: Any = None, verbose: bool = False, **read_options: Any
) -> "Registration":
    """Put a run's best model in the MLflow registry, as the champion of `name` or as its challenger.

    The first version is the champion. A later one takes its place only by doing better on `validation`.
    A model is never registered twice under one name, and calling again completes a call that was interrupted.

    Args:
        result: What `train`, `compare` or `explore` returned with `track=True`, or a run's id.
            None is your latest finished run.
        name: The registered model's name.
        validation: Rows that neither model trained on, in any form that `train` takes.
        verbose: Whether to print what the command prints.
        **read_options: How to read `validation`, such as `label="fault"` or `missing=-200`.

    Returns:
        The registration, with its `version`, its `alias`, the `reason` for that, and the `uri` that `load` takes.

    Example:
        >>> result = straddled.train("log.csv", track=True)  # doctest: +SKIP
        >>> register_model(result, "pump").alias  # doctest: +SKIP
        'champion'
    """
    from ..tracking.registry import register
    from ..tracking.store import open_store, store_errors

    run_id = _run_id(result)
    [parsed] = parse_options(read_options, ReadOptions)
    with store_errors():
        registration = register(open_store(create=False), name, run_id, validation, ReadOptions(**parsed))
    Console(verbose).echo(str(registration))
    return registration


def _run_id(result: Result | str | None) -> str | None:
    if result is None or isinstance(result, str):
        return result
    if not hasattr(result, "run_id"):
        raise StraddledError(
            f"Give the result of train, compare or explore, or a run's id; got a {type(result).__name__}."
        )
    if result.run_id is None:
        raise StraddledError(
            f"This result was not tracked, so MLflow has no model to register. Run it with {spelled('track', True)}."
        )
    return result.run_id
