"""To be removed once every command is a shell over its Python call."""

from typing import Any

from ..core.options import options_of
from ..io.options import ReadOptions
from ..reports.console import Console

progress_bar = Console(True).progress_bar


def given(cls: type, texts: dict[str, Any]) -> dict[str, Any]:
    return {name: found.parse(texts[name]) for name, found in options_of(cls).items() if texts.get(name) is not None}


def load_data(texts: dict[str, Any]) -> Any:
    from ..api.inputs import load_data

    return load_data(texts["data"], texts["validation"], given(ReadOptions, texts), Console(True))


def results_folder(out: Any, sources: Any) -> Any:
    from ..io import results

    return results.results_folder(out, results.Outputs("any", ("model", "*.csv")), sources, print)


def with_progress(*arguments: Any) -> Any:
    from ..api.comparing import with_progress

    return with_progress(*arguments, Console(True))  # type: ignore
