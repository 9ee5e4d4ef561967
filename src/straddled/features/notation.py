"""The ways in which people write a number, a blank and a date.

The patterns mean the same to Python's `re` and to Arrow, either of which pandas may use.
"""

import re

BLANKS = frozenset(["", "-", "--", ".", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\N{EM DASH}"])
SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
# Rewritten before a cell is matched: minus signs, accountants' brackets, currency and per cent signs.
TIDYING = [
    ("[\N{MINUS SIGN}\N{EN DASH}]", "-"),
    (r"^\((.*)\)$", r"-\1"),
    (r"^([0-9.,]+)-$", r"-\1"),
    (f"[{SPACERS}]?[$€£¥%][{SPACERS}]?", ""),
]
UNTIDY = re.compile("[\N{MINUS SIGN}\N{EN DASH}$€£¥%]|^[(]|-$")  # a cell that tidying may change
DATE_OR_TIME = re.compile(r"\d{1,4}([-/.:])\d{1,2}\1\d{1,4}|\d{1,2}:\d\d")


def _number_pattern(mark: str, grouping: str) -> str:
    whole = rf"(?:[1-9][0-9]{{0,2}}(?:[{grouping}{SPACERS}][0-9]{{3}})+|[0-9]+)"
    digits = rf"(?:{whole}(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
    return rf"^[+-]?(?:{digits}(?:e[+-]?[0-9]+)?|inf|infinity)$"


WITH_POINT = _number_pattern(mark=".", grouping=",")
WITH_COMMA = _number_pattern(mark=",", grouping=".")
NUMBER = re.compile(f"{WITH_POINT}|{WITH_COMMA}")


def is_blank(cell: str) -> bool:
    return cell.strip().lower() in BLANKS


def is_number(cell: str) -> bool:
    cell = cell.strip().lower()
    if UNTIDY.search(cell):
        for pattern, replacement in TIDYING:
            cell = re.sub(pattern, replacement, cell)
    return bool(NUMBER.match(cell))
