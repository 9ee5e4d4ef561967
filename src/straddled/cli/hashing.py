"""`straddled hash`."""

import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ..core.errors import StraddledError
from ..core.options import as_texts, options_of
from ..hashing.settings import HashingConfig
from .options import Command, field_options, out_option, register_option, switch
from .output import given, results_folder

if TYPE_CHECKING:
    from ..hashing.index import Index
    from ..io.documents import Documents
    from ..tracking.runs import Tracker

data_option = click.option(
    "--data", required=True, type=click.Path(path_type=Path), help="A folder of text files, or a table."
)
text_option = click.option("--text", default="text", metavar="COLUMN", help="The table's documents. Default: text.")
id_option = click.option("--id", "ids", default="", metavar="COLUMN", help="Their names. Default: the rows' numbers.")


@click.group("hash")
def hashing() -> None:
    """Give texts binary codes, and find those that are alike."""


def _read(path: Path, text: str, **columns: str) -> "Documents":
    from ..io.documents import read_documents

    documents = read_documents(path.expanduser(), text, **columns)
    for note in documents.notes:
        click.echo(note)
    return documents


def _indexed(count: int, documents: "Documents") -> str:
    empty = len(documents.texts) - count
    return f"Indexed {count:,} documents." + (f" Left out {empty:,} that have no known word." if empty else "")


def _log(runs: "Tracker", index: "Index", register: str | None, out: Path | None) -> None:
    from ..io.options import ReadOptions
    from ..tracking import registry
    from ..tracking.hashing import log_index

    runs.figures(runs.parent, {"documents": len(index.ids), "words": len(index.hasher.vocabulary.words)})
    click.echo(f"The model is models:/{log_index(runs, index)}" + (f", and is in {out / 'model'}" if out else ""))
    if register is not None:
        click.echo(registry.register(runs.client, register, runs.parent, None, ReadOptions()))


@hashing.command(cls=Command)
@data_option
@text_option
@id_option
@field_options(HashingConfig)
@register_option
@out_option
def fit(data: Path, text: str, ids: str, register: str | None, out: Path | None, **texts: Any) -> None:
    """Learn codes from documents, index them, and log that as a model."""
    from ..hashing.fitting import build_index
    from ..tracking.hashing import log_setup, save_index
    from ..tracking.runs import tracked

    options, documents = given(HashingConfig, texts), _read(data, text, ids=ids)
    with results_folder(out, [data]) as folder, tracked("hash", f"hash {documents.name}") as runs:
        log_setup(runs, as_texts(HashingConfig(**options)), documents, data)
        save_index(index := build_index(documents.texts, documents.ids, **options), folder / "model")
        click.echo(_indexed(len(index.ids), documents))
        _log(runs, index, register, out)
    click.echo(runs.directions)


@hashing.command(cls=Command)
@click.argument("model")
@click.argument("query")
@click.option("--top", type=click.IntRange(1), default=10, help="The most documents to show. Default: 10.")
@click.option("--radius", type=click.IntRange(0), help="Only those whose codes differ in at most this many bits.")
@switch("--rerank", "Order the nearest codes by TF-IDF.")
def search(model: str, query: str, top: int, radius: int | None, rerank: bool) -> None:
    """Print the documents most like the text QUERY, as CSV. MODEL is a folder or models:/NAME@champion."""
    import pyarrow as pa

    from ..io.writing import write_stream
    from ..tracking.loading import load_index

    text = sys.stdin.buffer.read().decode(errors="replace") if query == "-" else query
    found = load_index(model).search(text, top, radius, rerank)
    write_stream(iter([pa.Table.from_pandas(found)]), sys.stdout.buffer)
    if found.empty:
        click.echo(f"No code is within {radius} bits. Use a larger --radius, or none.", err=True)


@hashing.command(cls=Command)
@click.argument("model")
@data_option
@text_option
@id_option
@register_option
@out_option
def add(model: str, data: Path, text: str, ids: str, register: str | None, out: Path | None) -> None:
    """Add documents to MODEL's index, without training. A folder changes in place, unless --out is given."""
    from filelock import FileLock

    from ..hashing import storage
    from ..io.files import drafted
    from ..tracking.loading import is_uri, load_index

    if is_uri(model) and not (out or register):
        raise StraddledError("A logged model never changes. Give --out a folder for the larger index, or --register.")
    documents, path = _read(data, text, ids=ids), Path(model).expanduser() / storage.WITHIN_MLFLOW_MODEL
    # Or of two additions at once, one would be lost.
    with FileLock(path.with_suffix(".lock")) if path.exists() and not out else nullcontext():
        after = (before := load_index(model)).add(documents.texts, documents.ids)
        if out:
            from ..tracking.hashing import save_index

            with results_folder(out, [data]) as folder:
                save_index(after, folder / "model")
        elif not is_uri(model):
            with drafted(path) as draft:
                storage.save(after, draft)
    click.echo(f"{_indexed(len(after.ids) - len(before.ids), documents)} There are now {len(after.ids):,}.")
    if register:
        from ..tracking.hashing import log_setup
        from ..tracking.runs import tracked

        with tracked("hash", f"hash add {documents.name}") as runs:
            log_setup(runs, {"model": model}, documents, data)
            _log(runs, after, register, out)


@hashing.command(cls=Command)
@data_option
@text_option
@click.option("--label", required=True, metavar="COLUMN", help="The subjects; for a folder, its subfolders.")
@click.option("--validation", type=click.Path(path_type=Path), help="The queries; otherwise a random fifth.")
@click.option("--bits", default="64", metavar="N,N,...", help="Lengths of code, from 8 to 128. Default: 64.")
@field_options(HashingConfig, without=("bits",))
@out_option
def evaluate(
    data: Path, text: str, label: str, validation: Path | None, bits: str, out: Path | None, **texts: Any
) -> None:
    """Measure precision and recall, beside TF-IDF and LSA with iterative quantisation. --method adds a row."""
    import pandas as pd

    from ..hashing.evaluation import evaluate
    from ..reports.retrieval import write_retrieval
    from ..tracking.hashing import log_setup
    from ..tracking.runs import tracked

    base = HashingConfig(**given(HashingConfig, texts))
    lengths = dict.fromkeys(map(options_of(HashingConfig)["bits"].parse, bits.split(",")))
    names: dict[Any, None] = dict.fromkeys(["default", base.method, "lsa_itq"])
    methods = [replace(base, bits=length, method=name) for length in lengths for name in names]
    documents, queries = _read(data, text, label=label), _read(validation, text, label=label) if validation else None
    sources = [data, validation or data]
    with results_folder(out, sources) as folder, tracked("retrieval", f"hash evaluate {documents.name}") as runs:
        log_setup(runs, as_texts(base) | {"bits": bits, "label": label}, documents, data)
        table = pd.DataFrame(evaluate(documents, queries, methods)).astype({"bits": "Int64"})
        click.echo(write_retrieval(table, folder))
        for row in table.to_dict("records"):
            name = f"{row.pop('method')} {row['bits'] or ''}".strip()
            runs.figures(child := runs.start(runs.parent, "method", name), {str(key): row[key] for key in row})
            runs.end(child)
        runs.files(runs.parent, folder)
    click.echo(f"\n{runs.directions}")
