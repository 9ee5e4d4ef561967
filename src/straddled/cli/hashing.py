"""`straddled hash`."""

import sys
from pathlib import Path
from typing import Any

import click

from ..hashing.config import HashingConfig
from .options import Command, field_options, given, list_option, out_option, register_option, switch

data_option = click.option(
    "--data", required=True, type=click.Path(path_type=Path), help="A folder of text files, or a table."
)
text_option = click.option("--text", metavar="COLUMN", help="The table's documents. Default: text.")
id_option = click.option("--id", metavar="COLUMN", help="Their names. Default: the rows' numbers.")


@click.group("hash")
def hashing() -> None:
    """Give texts binary codes, and find those that are alike."""


@hashing.command(cls=Command)
@data_option
@text_option
@id_option
@field_options(HashingConfig)
@register_option
@out_option
def fit(**options: Any) -> None:
    """Learn codes from documents, index them, and log that as a model."""
    from ..api.hashing import fit_index

    fit_index(track=True, verbose=True, **given(options))


@hashing.command(cls=Command)
@click.argument("model")
@click.argument("query")
@click.option("--top", type=int, help="The most documents to show. Default: 10.")
@click.option("--radius", type=int, help="Only those whose codes differ in at most this many bits.")
@switch("--rerank", "Order the nearest codes by TF-IDF.")
def search(query: str, **options: Any) -> None:
    """Print the documents most like the text QUERY, as CSV. MODEL is a folder or models:/NAME@champion."""
    import pyarrow as pa

    from ..api.hashing import search_index
    from ..io.writing import write_stream

    if query == "-":
        query = sys.stdin.buffer.read().decode(errors="replace")
    found = search_index(query=query, **given(options))
    write_stream(iter([pa.Table.from_pandas(found)]), sys.stdout.buffer)
    if found.empty:
        click.echo(f"No code is within {options['radius']} bits. Use a larger --radius, or none.", err=True)


@hashing.command(cls=Command)
@click.argument("model")
@data_option
@text_option
@id_option
@register_option
@out_option
def add(**options: Any) -> None:
    """Add documents to MODEL's index, without training. A folder changes in place, unless --out is given."""
    from ..api.hashing import add_to_index

    add_to_index(verbose=True, **given(options))


@hashing.command(cls=Command)
@data_option
@text_option
@click.option("--label", required=True, metavar="COLUMN", help="The subjects; for a folder, its subfolders.")
@click.option("--validation", type=click.Path(path_type=Path), help="The queries; otherwise a random fifth.")
@list_option("--bits", metavar="N,N,...", help="Lengths of code, from 8 to 128. Default: 64.")
@field_options(HashingConfig, without=("bits",))
@out_option
def evaluate(**options: Any) -> None:
    """Measure precision and recall, beside TF-IDF and LSA with iterative quantisation. --method adds a row."""
    from ..api.hashing import evaluate_hashing

    evaluate_hashing(track=True, verbose=True, **given(options))
