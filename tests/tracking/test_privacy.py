"""No password is shown or logged, and a store learns no more of its user than docs/team.md says."""

import socket
import sqlite3
import traceback
from contextlib import closing
from pathlib import Path
from urllib.parse import quote

import pytest
from hypothesis import given
from hypothesis import strategies as st
from requests import HTTPError
from sqlalchemy.exc import OperationalError

from straddled import StraddledError
from straddled.api.exploring import explore
from straddled.io.databases import scrubbed, without_password
from straddled.tracking.runs import tracked
from straddled.tracking.store import how_to_browse, store_errors
from straddled.tuning.search import TrialScheduler

QUICK = "--epochs 1 --runs 1 --jobs 1"
FORMS = [
    "postgresql+psycopg://team:{}@127.0.0.1:5432/db",
    "postgresql://team@127.0.0.1:5432/db?sslmode=require&password={}",
    "postgresql://127.0.0.1:5432/db?password={}",
    "mssql+pyodbc:///?odbc_connect=UID%3Dteam%3BPWD%3D{}",
    "https://team:{}@127.0.0.1/mlflow",
    "team:{}@127.0.0.1/db",
]


def shown(caught):
    """All that a notebook would show of the error, but for lines of source."""
    lines = "".join(traceback.format_exception(caught.value)).splitlines()
    return "\n".join(line for line in lines if not line.startswith("  "))


@pytest.fixture
def closed_port():
    """One that is ours, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@given(st.sampled_from(FORMS), st.text("#/?[]@:&%= ", min_size=1, max_size=3))
def test_no_piece_of_any_password_is_shown(form, middle):
    password = f"Open{middle}Sesame"
    url = form.format(password)
    message = f"cannot parse {url}/api, or {form.format(quote(password, safe=''))}"
    for text in (without_password(url), scrubbed(message, url)):
        assert "Open" not in text and "Sesame" not in text


def test_what_a_driver_took_for_the_host_is_hidden_and_other_urls_are_not():
    assert scrubbed("no host 'word@db'", "postgresql://team:pass@word@db/x") == "no host '***@db'"
    for url in ("sqlite:///C:/a@b/x.db", "postgresql://team@127.0.0.1:5432/db", "http://127.0.0.1:5000"):
        assert without_password(url) == url


@pytest.mark.parametrize("password", ["Open#Sesame", "Open/Sesame", "Open?Sesame", "Open[Sesame", "Open%23Sesame"])
def test_a_store_that_fails_shows_no_password(password, closed_port, monkeypatch):
    monkeypatch.setenv("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "0")
    # Even the user's name is this machine's address, as a parser may take it for the host.
    uri = f"http://127.0.0.1:{password}@127.0.0.1:{closed_port}"
    monkeypatch.setenv("MLFLOW_TRACKING_URI", uri)
    with pytest.raises(StraddledError) as opening, tracked("train", "x"):
        pass
    with pytest.raises(StraddledError) as uploading, store_errors():
        raise HTTPError(f"401 Client Error for url: {uri}/api/artifacts")
    for text in (shown(opening), shown(uploading), how_to_browse("0", "1")):
        assert f":***@127.0.0.1:{closed_port}" in text
        assert "Open#" not in text and ":Open" not in text and "Sesame" not in text


def test_a_storage_that_fails_shows_no_password(sensors, tmp_path, monkeypatch):
    def lost(*arguments):
        raise OperationalError("SELECT", None, Exception("Sesame was refused"))

    with pytest.raises(StraddledError, match="cannot open") as opening:
        explore(sensors(60), storage="sqlite://team:Open#Sesame@/x.db")  # its refusal quotes the URL
    monkeypatch.setattr(TrialScheduler, "_ask", lost)
    with pytest.raises(StraddledError, match="Optuna's storage at") as searching:
        explore(sensors(60), storage=f"sqlite:///{tmp_path}/x.db?password=Sesame", jobs=1)
    assert "Sesame" not in shown(opening) + shown(searching)


def test_a_launchers_run_that_holds_a_password_is_deleted(store, cli, monkeypatch):
    url = "sqlite:///x.db?password=Sesame"
    run_id = store.create_run("0").info.run_id
    store.log_param(run_id, "storage", f"'{url}'")
    monkeypatch.setenv("MLFLOW_RUN_ID", run_id)
    error = cli(f"explore --storage {url} --trials 1 {QUICK}", fails=True)
    assert "STRADDLED_STORAGE" in error and "Sesame" not in error
    assert not store.search_runs(["0"])


def test_the_stores_hold_no_password_host_or_folder(store, cli, sensors, tmp_path, monkeypatch):
    monkeypatch.setattr(socket, "gethostname", lambda: "private-host")
    monkeypatch.setenv("STRADDLED_STORAGE", "sqlite:///optuna.db?password=private-word")
    table = tmp_path / "private-folder" / "t.csv"
    table.parent.mkdir()
    sensors(60).to_csv(table)
    printed = cli(f"explore --data {table} --trials 1 --seeds 1 {QUICK}")
    for _ in range(2):
        printed += cli(f"compare --data {table} --validation {table} --initializers pca --resume {QUICK}")
    assert "private-word" not in printed
    for name, key_of_process in {"mlflow.db": "resumed.1", "optuna.db": "owner"}.items():
        with closing(sqlite3.connect(name)) as database:
            rows = "\n".join(database.iterdump())
        assert key_of_process in rows and "private-" not in rows
    root = Path(store.get_experiment("0").artifact_location)
    artifacts = [path for path in root.rglob("*") if path.is_file()]
    assert artifacts and not [path for path in artifacts if b"private-" in path.read_bytes()]
