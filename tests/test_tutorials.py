"""The tutorials' code, as written."""

import json
import re
import shlex
import shutil
import subprocess

import pandas as pd
import pytest


def blocks(root, name, language):
    page = (root / "docs" / "tutorials" / f"{name}.md").read_text(encoding="utf-8")
    return re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL)


@pytest.fixture
def follow(root, store, cli):
    """Runs a block's commands in a new folder, ours in this process, and gives what the last of ours printed."""
    shutil.copytree(root / "examples", "examples")

    def run(block):
        printed = ""
        for program, *words in map(shlex.split, block.splitlines()):
            if program == "straddled":
                printed = cli("", *words)
            else:
                subprocess.run([program, *words], check=True)
        return printed

    return run


def test_starting_your_own_autoencoder(root, capsys):
    exec("\n".join(blocks(root, "start", "python")), {})
    assert "pca helps" in capsys.readouterr().out


def test_the_notebook_has_the_same_code(root):
    cells = json.loads((root / "docs" / "tutorials" / "start.ipynb").read_text(encoding="utf-8"))["cells"]
    code = ["".join(cell["source"]) + "\n" for cell in cells if cell["cell_type"] == "code"]
    assert code == blocks(root, "start", "python")


def test_comparing_and_a_study(root, follow):
    *_, worst_rows = map(follow, blocks(root, "compare", "bash"))
    assert pd.read_csv("results/summary.csv").initializer[0] == "pca"
    assert "worst_column" in worst_rows


def test_from_a_log_to_alarms(root, follow, server, capsys):
    *steps, serve = blocks(root, "alarms", "bash")
    for step in steps:
        follow(step)
    [event] = pd.read_csv("events.csv").itertuples()
    assert (event.start[:10], event.worst_column) == ("2026-01-18", "heat")

    *command, _, port = shlex.split(serve)
    [client] = blocks(root, "alarms", "python")
    with server(*command) as address:
        exec(client.replace(f"http://127.0.0.1:{port}", address), {})
    assert capsys.readouterr().out.endswith("13:00:00 normal\n2026-01-18 13:00:00 alarm: heat\n")
