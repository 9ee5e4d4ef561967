"""Semantic hashing: `fit_index`, `search_index`, `add_to_index` and `evaluate_hashing`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from filelock import FileLock

from ..core.errors import StraddledError, require_extra
from ..core.options import as_texts, parse_options
from ..core.spelling import spelled
from ..hashing import storage
from ..hashing.config import HashingConfig, configs_to_evaluate
from ..hashing.index import Index
from ..io.documents import Documents
from ..io.files import drafted
from ..io.results import MODEL, Outputs, changing_model, results_folder
from ..reports.console import Console
from ..tracking.loading import is_uri, load_index
from .documents import load_documents, paths_among

if TYPE_CHECKING:
    from ..tracking.runs import Tracker

INDEX = Outputs("index", (MODEL,))
RETRIEVAL = Outputs("evaluation of hashing", ("summary.csv", "precision_recall.png"))


def fit_index(
    data: Any,
    *,
    text: str = "text",
    id: str | None = None,
    out: str | PathLike | None = None,
    track: bool = False,
    register: str | None = None,
    verbose: bool = False,
    **options: Any,
) -> Index:
    """Learn binary codes from documents, and index them, as `straddled hash fit` does.

    Args:
        data: A folder of text files, a table's path, a DataFrame, or a list of texts.
        text: The table's column of documents.
        id: Its column of their names. By default they are numbered from 1.
        out: A folder in which to write the index, as `model/`.
        track: Whether to log the index to MLflow.
        register: A name to register it under. It implies `track`.
        verbose: Whether to print what the command prints.
        **options: `bits`, `method`, `words`, `epochs` and `seed`, as `build_index` takes them.

    Returns:
        The index, which has `search` and `add`.

    Example:
        >>> posts = pd.DataFrame({"body": ["oar and sail", "sail and mast", "rye flour"], "key": list("abc")})
        >>> fit_index(posts, text="body", id="key", bits=8).ids
        ['a', 'b', 'c']
    """
    from ..hashing.fitting import build_index  # a search should not wait for its libraries

    require_extra("hashing")
    console = Console(verbose)
    [settings] = parse_options(options, HashingConfig)
    tracking = _is_tracked(track, register)
    documents = load_documents(data, text, console, ids=id)
    logged = as_texts(HashingConfig(**settings))
    with (
        results_folder(out, INDEX, paths_among(data), console.warn) as folder,
        _tracked("hash", "hash", logged, documents, console) if tracking else nullcontext() as tracker,
    ):
        index = build_index(documents.texts, documents.ids, **settings)
        if out or tracker:  # so that the index outlives a store that fails
            _save(index, folder)
        console.echo(_indexed(len(index.ids), documents))
        if tracker:
            _log(tracker, index, console)
    if out:
        console.echo(f"The index is in {Path(out, MODEL)}")
    if tracker:
        _register(tracker, register, verbose)
    return index


def search_index(
    model: Index | str | PathLike, query: str, *, top: int = 10, radius: int | None = None, rerank: bool = False
) -> pd.DataFrame:
    """Find the documents that are most like a text, as `straddled hash search` does.

    Args:
        model: An index, its folder, or a URI such as `models:/NAME@champion`. To search often, `load_index` it once.
        query: The text.
        top: The most documents to give.
        radius: The most bits in which a document's code may differ from the query's. None is any number.
        rerank: Whether to order the nearest codes by the cosine of their TF-IDF.

    Returns:
        The table of `Index.search`: a row for each document, the nearest first.

    Example:
        >>> index = fit_index(["oar and sail", "sail and mast", "rye flour"], bits=8)
        >>> search_index(index, "flour", top=1).preview[0]
        'rye flour'
    """
    index = model if isinstance(model, Index) else load_index(model)
    return index.search(query, top, radius, rerank)


def add_to_index(
    model: str | PathLike,
    data: Any,
    *,
    text: str = "text",
    id: str | None = None,
    out: str | PathLike | None = None,
    track: bool = False,
    register: str | None = None,
    verbose: bool = False,
) -> Index:
    """Add documents to a stored index without any training, as `straddled hash add` does.

    Args:
        model: The index's folder, which changes in place unless `out` is given, or a URI, which never changes.
        data: The new documents, in any form that `fit_index` takes.
        text: The table's column of documents.
        id: Its column of their names. By default the numbering goes on.
        out: A folder in which to write the larger index, as `model/`.
        track: Whether to log the larger index to MLflow.
        register: A name to register it under. It implies `track`.
        verbose: Whether to print what the command prints.

    Returns:
        The larger index.

    Example:
        >>> add_to_index("posts/model", ["a new post on brakes"]).ids[-1]  # doctest: +SKIP
        '11315'
    """
    console = Console(verbose)
    if isinstance(model, Index):
        raise StraddledError("add_to_index takes an index's folder or URI. For one in memory, call index.add(texts).")
    tracking = _is_tracked(track, register)
    if is_uri(model) and not (out or tracking):
        raise StraddledError(
            f"A logged model never changes. Give {spelled('out')} a folder for the larger index, "
            f"or {spelled('register')} a name."
        )
    documents = load_documents(data, text, console, ids=id)
    if out or is_uri(model):
        with results_folder(out, INDEX, paths_among(data), console.warn) as folder:
            before = load_index(model)
            after = before.add(documents.texts, documents.ids)
            if out:
                _save(after, folder)
    else:
        before, after = _add_in_place(Path(model).expanduser(), documents)
    console.echo(f"{_indexed(len(after.ids) - len(before.ids), documents)} There are now {len(after.ids):,}.")
    if tracking:
        origin = str(model) if is_uri(model) else Path(model).name
        with _tracked("hash", "hash add", {"model": origin}, documents, console) as tracker:
            _log(tracker, after, console)
        _register(tracker, register, verbose)
    return after


def evaluate_hashing(
    data: Any,
    label: str,
    *,
    text: str = "text",
    validation: Any = None,
    bits: int | str | Sequence[int] = 64,
    out: str | PathLike | None = None,
    track: bool = False,
    verbose: bool = False,
    **options: Any,
) -> pd.DataFrame:
    """Measure the codes' precision and recall beside those of TF-IDF and LSA, as `straddled hash evaluate` does.

    Args:
        data: The documents: a folder of text files, a table's path or a DataFrame.
        label: The table's column of subjects; for a folder, any word, as its subfolders are the subjects. A document
            that is found counts if it has the query's. No fit sees them.
        text: The table's column of documents.
        validation: The queries, in any form that `data` takes. By default, a random fifth of the documents.
        bits: One length of code, or several.
        out: A folder for `summary.csv` and `precision_recall.png`.
        track: Whether to log it all to MLflow.
        verbose: Whether to print what the command prints.
        **options: `method`, which adds a row, and `words`, `epochs` and `seed`, as `build_index` takes them.

    Returns:
        A row for each method and length, with precision and recall at 1, 10, 100 and 1,000 documents.

    Example:
        >>> posts = pd.DataFrame({"text": ["oar and sail", "rye flour"] * 9, "topic": ["boats", "bread"] * 9})
        >>> evaluate_hashing(posts, "topic", bits=8).method.tolist()
        ['default', 'default_reranked', 'lsa_itq', 'tfidf']
    """
    from ..hashing.evaluation import evaluate
    from ..reports.retrieval import retrieval_in_words, write_retrieval

    require_extra("hashing")
    console = Console(verbose)
    [settings] = parse_options(options, HashingConfig)
    configs = configs_to_evaluate(HashingConfig(**settings), bits)
    documents = load_documents(data, text, console, label=label)
    queries = None if validation is None else load_documents(validation, text, console, label=label)
    lengths = dict.fromkeys(str(config.bits) for config in configs)
    logged = as_texts(HashingConfig(**settings)) | {"bits": ",".join(lengths), "label": label}
    with (
        results_folder(out, RETRIEVAL, paths_among(data, validation), console.warn) as folder,
        _tracked("retrieval", "hash evaluate", logged, documents, console) if track else nullcontext() as tracker,
    ):
        table = pd.DataFrame(evaluate(documents, queries, configs)).astype({"bits": "Int64"})
        console.echo(retrieval_in_words(table), "")
        if out or tracker:
            write_retrieval(table, folder)
        if tracker:
            from ..tracking.hashing import log_retrieval

            log_retrieval(tracker, table, folder)
    return table


def _add_in_place(folder: Path, documents: Documents) -> tuple[Index, Index]:
    """The index before and after."""
    path = folder / storage.WITHIN_MLFLOW_MODEL
    # Of two additions at once, one would be lost. Where there is no index, loading says so.
    lock = FileLock(path.with_suffix(".lock")) if path.exists() else nullcontext()
    with lock, changing_model(folder):
        before = load_index(folder)
        after = before.add(documents.texts, documents.ids)
        with drafted(path) as draft:
            storage.save(after, draft)
    return before, after


def _indexed(count: int, documents: Documents) -> str:
    left_out = len(documents.texts) - count
    if left_out:
        return f"Indexed {count:,} documents. Left out {left_out:,} that have no known word."
    return f"Indexed {count:,} documents."


# What follows loads MLflow, which takes seconds, and so only when it is called.


def _is_tracked(track: bool, register: str | None) -> bool:
    """A bad name is refused here, before any work."""
    if register is None:
        return track
    from ..tracking.registry import check_name

    check_name(register)
    return True


@contextmanager
def _tracked(
    kind: str, command: str, settings: dict[str, str], documents: Documents, console: Console
) -> Iterator["Tracker"]:
    from ..tracking.hashing import log_setup
    from ..tracking.runs import tracked

    with tracked(kind, f"{command} {documents.name}") as tracker:
        log_setup(tracker, settings, documents)
        yield tracker
    console.echo(tracker.directions)


def _save(index: Index, folder: Path) -> None:
    from ..tracking.hashing import save_index

    save_index(index, folder / MODEL)


def _log(tracker: "Tracker", index: Index, console: Console) -> None:
    from ..tracking.hashing import log_index

    console.echo(f"The model is models:/{log_index(tracker, index)}")


def _register(tracker: "Tracker", name: str | None, verbose: bool) -> None:
    from .registering import register_model

    if name is not None:
        register_model(tracker.parent, name, verbose=verbose)
