"""Descriptions, which MLflow's UI shows as Markdown. Users' text in them stays text, and their edits are kept."""

import hashlib
import re
import textwrap

import pandas as pd

LONGEST = 4900  # characters; a registry's description holds 5,000
# What could begin markup, HTML, a link or an emoji. An underscore within a word does not.
MARKUP = re.compile(r"[\\`*\[\]<>&|~@#]|(?<![^\W_])_|_(?![^\W_])|:(?=//|[\w+-]+:)|(?<=www)\.", re.IGNORECASE)


def text(words: str) -> str:
    """
    >>> text("he_normal on <b>_a_")
    'he_normal on &#60;b&#62;&#95;a&#95;'
    """
    return MARKUP.sub(lambda found: f"&#{ord(found[0])};", " ".join(words.split()))


def link(words: str, address: str) -> str:
    return f"[{text(words)}]({address})"


def code(*lines: str) -> str:
    """Indented, since no text can close that as it could a fence."""
    return textwrap.indent("\n".join(lines), "    ")


def table(cells: pd.DataFrame) -> str:
    """With spaces of its own beside and below it, as the UI leaves none."""
    header, *rows = (" &emsp; | ".join(map(text, row)) for row in [cells.columns, *cells.to_numpy()])
    rule = " | ".join(["---"] * cells.shape[1])
    return "\n".join(f"| {row} |" for row in (header, rule, *rows)) + "\n\n<br>"


def signed(*paragraphs: str) -> str:
    """A description that ends in a hidden digest, by which `is_ours` knows it. If too long, it loses whole lines."""
    body = "\n\n".join(filter(None, paragraphs))
    if len(body) > LONGEST:
        body = body[:LONGEST].rsplit("\n", 1)[0]
    return body + _signature(body)


def is_ours(description: str | None) -> bool:
    """Whether it may be replaced: it is empty, or just as we wrote it."""
    body = (description or "").rpartition("\n\n<!--")[0]
    return not description or description == body + _signature(body)


def _signature(body: str) -> str:
    return f"\n\n<!-- straddled {hashlib.sha256(body.encode(errors='replace')).hexdigest()[:8]} -->"
