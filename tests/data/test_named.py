import gzip
import hashlib
import http.server
import threading
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pytest

from straddled import StraddledError
from straddled.data import named
from straddled.data.loading import load


@pytest.fixture
def site(tmp_path, monkeypatch):
    """A folder served on loopback, and its address."""
    monkeypatch.setenv("STRADDLED_DATA", str(tmp_path / "cache"))
    (folder := tmp_path / "site").mkdir()
    handler = partial(http.server.SimpleHTTPRequestHandler, directory=folder)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield folder, f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def publish_images(folder):
    for name in named.IDX_FILES:
        content = bytes(16) + bytes([255] * 784 * 3) if "images" in name else bytes(8) + bytes([7, 8, 9])
        (folder / name).write_bytes(gzip.compress(content))
    return tuple(hashlib.sha256((folder / name).read_bytes()).hexdigest() for name in named.IDX_FILES)


def test_synthetic_is_the_papers():
    rows = load("synthetic").rows
    expected = [6.93560301, 0.21676569, 0.91166441, -0.08480380, 3.19406198]
    np.testing.assert_allclose([*rows[0, :3], rows[-1, -1], rows.mean()], expected, atol=1e-8)


def test_mnist(shared, monkeypatch):
    monkeypatch.setenv("STRADDLED_DATA", str(shared / "data"))
    data = load("mnist")
    assert data.rows.shape == (70_000, 784)
    assert list(data.labels[[0, 1, 60_000]]) == [5, 0, 7]
    assert data.paper_scaler.scale(data.rows[:10]).max() == 1


def test_images_are_downloaded_once_and_a_damaged_copy_again(site):
    folder, url = site
    checksums = publish_images(folder)
    assert list(named.images("digits", url, checksums).labels) == [7, 8, 9, 7, 8, 9]
    (folder.parent / "cache" / "digits" / named.IDX_FILES[0]).write_bytes(b"cut short")
    (folder / named.IDX_FILES[1]).unlink()
    assert named.images("digits", url, checksums).rows.shape == (6, 784)


def test_a_failed_download_says_which_file_to_put_where(site):
    folder, url = site
    with pytest.raises(StraddledError, match=f"Get {url}t10k-images.* save it as .*cache/digits/t10k-images"):
        named.images("digits", url, named.MNIST_SHA256)
    publish_images(folder)
    with pytest.raises(StraddledError, match="download failed its checksum"):
        named.images("digits", url, named.MNIST_SHA256)


@pytest.mark.parametrize("form", ["kaggle", "uci"])
def test_both_forms_of_swarm(site, monkeypatch, form):
    folder, url = site
    monkeypatch.setattr(named, "SWARM_URL", url + "swarm.zip")
    with pytest.raises(StraddledError, match=r"swarm\+behaviour.zip.*Swarm_Behaviour.csv"):
        load("swarm")
    fields = ["x", "y", "xVel", "yVel", "xA", "yA", "xS", "yS", "xC", "yC", "nAC", "nS"]
    columns = [f"{field}{bird}" for bird in range(1, 201) for field in fields]
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(6, 2400)).round(2), columns=columns).astype(str)
    if form == "kaggle":
        (cache := folder.parent / "cache" / "swarm").mkdir(parents=True, exist_ok=True)
        table.assign(Swarm_Behaviour=1).to_csv(cache / "Swarm_Behaviour.csv", index=False)
    else:
        table.iloc[-1, 0] = " "
        with zipfile.ZipFile(folder / "swarm.zip", "w") as archive:
            text = table.rename(columns={"y1": " y1"}).assign(**{"Class ": 1}).to_csv(index=False)
            archive.writestr("Swarm Behavior Data/Flocking.csv", text)
    data = load("swarm")
    assert data.columns == tuple(columns) and list(data.labels) == [1] * 6
    assert np.isnan(data.rows).sum() == (form == "uci")
    assert np.nanmax(data.paper_scaler.scale(data.rows)) == 1
