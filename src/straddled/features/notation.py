"""The ways in which people write a number, a blank and a date.

The patterns mean the same to Python's `re` and to Arrow, either of which pandas may use.
"""

import re

BLANKS = frozenset(["", "-", "--", ".", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "\N{EM DASH}"])
SPACERS = " '\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\N{RIGHT SINGLE QUOTATION MARK}"
FULL_WIDTH = re.compile("[\uff0b-\uff19]")  # digits and signs as a Japanese or Chinese keyboard types them
NARROWED = {code: code - 0xFEE0 for code in range(0xFF0B, 0xFF1A)}
LIMIT = "^(?:[<>]=?|[≤≥]) ?"  # a value beyond what an instrument can measure, such as <0.05
# Rewritten before a cell is matched: limits, minus signs, currency and per cent signs, accountants' brackets, debits.
TIDYING = [
    (LIMIT, ""),
    ("[\N{MINUS SIGN}\N{EN DASH}]", "-"),
    (f"[{SPACERS}]?[$€£¥%][{SPACERS}]?", ""),
    (r"^\((.*)\)$", r"-\1"),
    (r"^([0-9.,]+)-$", r"-\1"),
    (r"^(.*[0-9]) ?dr$", r"-\1"),
    (r"^(.*[0-9]) ?cr$", r"\1"),
]
UNTIDY = re.compile("[\N{MINUS SIGN}\N{EN DASH}$€£¥%]|^[(<>≤≥]|-$|[0-9] ?[dc]r$")  # a cell that tidying may change
PLAIN_NUMBER = re.compile(r"-?[0-9]+\.?[0-9]*")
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


def missing_code(text: str) -> float | str:
    """A number, or else a word."""
    try:
        return float(text)
    except ValueError:
        return text.strip()


def is_number(cell: str) -> bool:
    if PLAIN_NUMBER.fullmatch(cell):
        return True
    cell = cell.strip().lower().translate(NARROWED)
    if UNTIDY.search(cell):
        for pattern, replacement in TIDYING:
            cell = re.sub(pattern, replacement, cell)
    return bool(NUMBER.match(cell))
