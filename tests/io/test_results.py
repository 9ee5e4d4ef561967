"""The folder that `out` names, and files that are replaced."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from straddled import StraddledError
from straddled.io.files import drafted, scratch_folder
from straddled.io.results import Outputs, results_folder

TRAINING = Outputs("training", ("model", "summary.csv", "*.png"))
COMPARISON = Outputs("comparison", ("summary.csv", "report.html"))


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def put(folder, files):
    for name, text in files.items():
        Path(folder, name).parent.mkdir(parents=True, exist_ok=True)
        Path(folder, name).write_text(text)


def job(outputs, files, inputs=(), during=lambda: None):
    with results_folder("o", outputs, inputs, print) as folder:
        put(folder, files)
        during()


def held(folder="o"):
    return {
        path.relative_to(folder).as_posix(): path.read_text() for path in Path(folder).rglob("[!.]*") if path.is_file()
    }


def test_our_earlier_results_go_as_a_whole_and_the_users_other_files_stay():
    job(COMPARISON, {"summary.csv": "1", "report.html": "1"})
    put("o", {"notes.txt": "mine"})
    Path("o/summary.csv").chmod(0o600)
    for text in "23":
        job(TRAINING, {"summary.csv": text, f"model/{text}": text})
        put("o", {"model/code/__pycache__/x.pyc": "left by loading it"})
    job(TRAINING, {"summary.csv": "4", "model/4": "4"})
    assert held() == {"summary.csv": "4", "model/4": "4", "notes.txt": "mine"}
    assert Path("o/summary.csv").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("name", ["summary.csv", "Summary.CSV", "model/rows.csv", "model/MLmodel", "plot.png"])
@pytest.mark.parametrize("after_a_job", [False, True])
def test_what_the_user_wrote_or_changed_is_refused_before_the_job(name, after_a_job):
    if after_a_job:
        job(TRAINING, {"summary.csv": "ours", "model/MLmodel": "ours"})
    put("o", {name: "mine"})
    before = held()
    with pytest.raises(StraddledError, match="would replace o/"):
        job(TRAINING, {}, during=pytest.fail)
    assert held() == before


def test_neither_an_input_nor_another_kind_of_model_is_replaced():
    job(TRAINING, {"summary.csv": "1", "model/MLmodel": "1"})
    with pytest.raises(StraddledError, match=r"summary\.csv, which is an input"):
        job(TRAINING, {}, inputs=["o/summary.csv"])
    with pytest.raises(StraddledError, match="model of an earlier training"):
        job(COMPARISON, {})


def test_a_file_that_appears_during_the_job_is_kept_and_so_are_the_results(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    with pytest.raises(StraddledError, match="Copy them from"):
        job(TRAINING, {"summary.csv": "ours"}, during=lambda: put("o", {"summary.csv": "mine"}))
    [kept] = tmp_path.glob("straddled-results-*")
    assert held() == {"summary.csv": "mine"} and held(kept) == {"summary.csv": "ours"}


def test_a_failed_job_replaces_no_whole_results():
    job(TRAINING, {"summary.csv": "whole", "model/MLmodel": "whole"})
    with pytest.raises(ZeroDivisionError):
        job(TRAINING, {"summary.csv": "part"}, during=lambda: 1 / 0)
    [kept] = Path().glob("straddled-results-*")
    assert set(held().values()) == {"whole"} and held(kept) == {"summary.csv": "part"}


def test_a_replacement_that_was_cut_short_can_be_repeated(monkeypatch):
    job(TRAINING, {"summary.csv": "1", "a.png": "1"})
    rename, renamed = Path.replace, []

    def dies_at_the_second_file(path, target):
        renamed.append(target)
        if len(renamed) == 3:
            raise SystemExit
        return rename(path, target)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(Path, "replace", dies_at_the_second_file)
        job(TRAINING, {"summary.csv": "2", "a.png": "2"})
    assert set(held().values()) == {"1", "2"}
    job(TRAINING, {"summary.csv": "3"})
    assert held() == {"summary.csv": "3"}


def test_a_replaced_file_keeps_its_permissions_and_its_link():
    put("private", {"scores.csv": "old"})
    Path("private/scores.csv").chmod(0o600)
    Path("link.csv").symlink_to("private/scores.csv")
    with drafted(Path("link.csv")) as draft:
        draft.write_text("new")
    assert Path("link.csv").is_symlink() and held("private") == {"scores.csv": "new"}
    assert Path("private/scores.csv").stat().st_mode & 0o777 == 0o600


def test_a_killed_process_scratch_folder_goes_and_a_living_ones_stays(tmp_path):
    script = (
        "import os, pathlib; from straddled.io.files import scratch_folder\n"
        "with scratch_folder(pathlib.Path()) as folder: (folder / 'rows').touch(); os.kill(os.getpid(), 9)"
    )
    with scratch_folder(tmp_path) as living:
        subprocess.run([sys.executable, "-c", script], check=False)
        assert living.exists() and list(tmp_path.rglob("rows"))
        with scratch_folder(tmp_path):
            assert living.exists() and not list(tmp_path.rglob("rows"))
    assert not os.listdir(tmp_path)  # noqa: PTH208
