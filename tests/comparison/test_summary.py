from dataclasses import replace

import pytest
from matplotlib.figure import Figure

import straddled
from straddled.reports.figures import loss_curve


@pytest.fixture(scope="module")
def summary(sensors):
    return straddled.compare(sensors(100), 1, initializers="pca,he_normal", runs=2, epochs=6)


def test_a_summary_shows_its_ranking_and_no_weights(summary):
    lines = repr(summary).splitlines()
    assert [line.split()[0] for line in lines[1:5]] == summary.table.initializer.tolist()
    assert f"{summary.row('pca').final_loss:.4g}" in lines[1] and "Best: pca." in lines[5]
    assert max(map(len, lines)) <= 100 and "nan" not in repr(summary).lower()


def test_names_stay_text_in_a_notebook(summary):
    entries = [replace(entry, name=f"<b>{entry.name}") for entry in summary.entries]
    table = summary.table.assign(initializer="<b>" + summary.table.initializer)
    page = replace(summary, entries=entries, table=table, reference="<b>pca")._repr_html_()
    assert "<table" in page and "&lt;b&gt;pca" in page and "<b>" not in page


@pytest.mark.parametrize("kept", [4, 6])
def test_the_curve_marks_a_kept_epoch_that_is_not_the_last(summary, kept, tmp_path, monkeypatch):
    result = replace(summary.entries[0].results[0], kept_epoch=kept)
    drawn = []
    monkeypatch.setattr(Figure, "savefig", lambda drawing, *path, **options: drawn.append(drawing))
    alone = replace(summary, entries=[replace(summary.entries[0], results=[result])], table=summary.table.drop(index=1))
    loss_curve(alone, tmp_path / "a.png", "")
    stars = [line for line in drawn[0].axes[0].lines if line.get_marker() == "*"]
    points = [point for line in stars for point in line.get_xydata().tolist()]
    assert points == ([[4, result.history.val_loss[4]]] if kept == 4 else [])
    assert ("kept epoch 4" in [text.get_text() for text in drawn[0].legends[0].get_texts()]) == (kept == 4)


def test_one_run_is_no_proof(sensors):
    summary = straddled.compare(sensors(100), 1, initializers="default,pca", runs=1, epochs=1)
    assert summary.verdict.startswith("pca seems to help") and "1 run, and so no test" in summary.verdict
