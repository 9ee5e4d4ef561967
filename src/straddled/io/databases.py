"""The URLs of MLflow's store and Optuna's storage: where a local one is, and how to show any without its password."""

import re
from pathlib import Path, PurePath
from urllib.parse import quote, quote_plus, unquote

from sqlalchemy.engine import URL, make_url

HIDDEN = "***"
SHORT = 4  # a piece with fewer characters is hidden only where it is a word, since many words hold it
# Wider than any parser's idea of a password, since a URL is most often shown because it was misread.
PASSWORDS = (
    re.compile(r"^(?:[\w+.-]+://[^:/]*:|[^:/]*:(?!//))(.+)@", re.DOTALL),
    re.compile(r"(?:password|passwd|pwd|secret|token)(?:=|%3D)(.+)", re.DOTALL | re.IGNORECASE),
)


def sqlite_url(path: PurePath) -> str:
    """Whether a path is percent-encoded in a URL depends on SQLAlchemy's version, so it writes and reads them."""
    return URL.create("sqlite", database=path.as_posix()).render_as_string()


def sqlite_path(url: str) -> Path | None:
    """The file of an SQLite database. None for a database of any other kind, or one in memory."""
    if not re.match(r"sqlite(\+\w+)?:///", url):
        return None
    parsed = make_url(url)
    if not parsed.database or parsed.database == ":memory:" or "uri" in parsed.query:
        return None
    return Path(parsed.database).absolute()


def without_password(url: str) -> str:
    """The URL as it may be shown.

    >>> without_password("postgresql://team:a#b@host/db"), without_password("postgresql://host/db?password=a&b")
    ('postgresql://team:***@host/db', 'postgresql://host/db?password=***')
    """
    spans = [match.span(1) for match in _passwords(url)]
    if not spans:
        return url
    starts, ends = zip(*spans, strict=True)
    return url[: min(starts)] + HIDDEN + url[max(ends) :]


def scrubbed(message: str, url: str) -> str:
    """A library's message without the URL's password, which it may have decoded, encoded or cut into pieces."""
    message = message.replace(url, without_password(url))
    secrets = set()
    for match in _passwords(url):
        for password in (match[1], unquote(match[1])):
            secrets |= {password, quote(password, safe=""), quote_plus(password), *re.findall(r"\w+", password)}
    for secret in sorted(secrets, key=len, reverse=True):
        pattern = re.escape(secret)
        if len(secret) < SHORT:
            pattern = rf"(?<!\w){pattern}(?!\w)"
        message = re.sub(pattern, HIDDEN, message, flags=re.IGNORECASE)
    return message


def _passwords(url: str) -> list[re.Match[str]]:
    return [match for pattern in PASSWORDS for match in pattern.finditer(url)]
