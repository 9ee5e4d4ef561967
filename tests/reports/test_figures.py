import numpy as np
import pytest
from matplotlib.figure import Figure

import straddled
from straddled.reports.figures import loss_curves
from straddled.reports.heat_maps import heat_maps, shared_scale


@pytest.fixture(scope="module")
def summary(sensors):
    return straddled.compare(sensors(100), 1, initializers="he_normal,random_normal,pca", runs=2, epochs=3)


@pytest.fixture
def drawn(monkeypatch):
    drawings = []
    monkeypatch.setattr(Figure, "savefig", lambda drawing, *path, **options: drawings.append(drawing))
    return drawings


def test_the_ranking_shows_everyone_and_tells_the_two_pcas_apart(summary, drawn, tmp_path):
    loss_curves(summary, tmp_path / "a.png", "")
    curves, ranking = drawn[0].axes
    labels = [label.get_text() for label in ranking.get_yticklabels()]
    assert labels[0] == "pca" and labels[-1] == "no network: plain PCA"
    assert summary.table.final_loss.between(*ranking.get_xlim()).all()
    assert summary.table.final_loss.between(*curves.get_ylim()).all()


def test_heat_maps_show_the_change_on_a_scale_that_holds_every_weight(summary, drawn, tmp_path):
    results = [entry.results[0] for entry in summary.entries]
    scale = shared_scale(results)
    assert all(np.abs(kernel).max() <= scale.vmax for result in results for kernel in result.network.kernels)
    heat_maps(results[0], scale, tmp_path / "a.png", "")
    change = drawn[0].axes[2].images[0]
    assert change.norm is scale
    np.testing.assert_array_equal(change.get_array(), results[0].network.kernels[0] - results[0].initial.kernels[0])
