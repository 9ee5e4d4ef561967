"""The README's code, as written."""

import json
import re
import shlex
import shutil
import subprocess

import pandas as pd
import pytest


def blocks(root, language):
    return re.findall(rf"```{language}\n(.*?)```", (root / "README.md").read_text(encoding="utf-8"), re.DOTALL)


def test_the_python_example(root, capsys):
    [code] = blocks(root, "python")
    exec(code, {})
    assert re.search(r"set +2\.weight +pca", capsys.readouterr().out)


@pytest.mark.skipif(not shutil.which("curl"), reason="needs curl")
def test_from_a_table_to_a_served_model(root, tmp_path, monkeypatch, server):
    _, steps, request = blocks(root, "bash")
    *commands, serve = map(shlex.split, steps.splitlines())
    monkeypatch.chdir(tmp_path)
    shutil.copytree(root / "examples", "examples")
    for command in commands:
        subprocess.run(command, check=True)
    assert len(pd.read_csv("scores.csv")) == 3000
    assert serve[-2:] == ["--port", "5001"]
    with server(*serve[:-2]) as address:
        reply = subprocess.check_output(
            [*shlex.split(request.replace("http://127.0.0.1:5001", address)), "--noproxy", "*"]
        )
    normal, odd = json.loads(reply)["predictions"]
    assert (normal["is_anomaly"], odd["is_anomaly"], odd["worst_column"]) == (False, True, "current")
