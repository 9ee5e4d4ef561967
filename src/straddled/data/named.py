"""The data sets that have a name: the paper's three, and Fashion-MNIST."""

import gzip
import zipfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from ..core.errors import StraddledError
from ..features.columns import numbered
from ..features.scaler import Scaler
from .dataset import Dataset
from .downloads import fetch, folder_of

IDX_FILES = (
    "t10k-images-idx3-ubyte.gz",
    "t10k-labels-idx1-ubyte.gz",
    "train-images-idx3-ubyte.gz",
    "train-labels-idx1-ubyte.gz",
)
MNIST_URL = "https://storage.googleapis.com/cvdf-datasets/mnist/"
MNIST_SHA256 = (
    "8d422c7b0a1c1c79245a5bcf07fe86e33eeafee792b84584aec276f5a2dbc4e6",
    "f7ae60f92e00ec6debd23a6088c31dbd2371eca3ffa0defaefb259924204aec6",
    "440fcabf73cc546fa21475e81ea370265605f56be210a4024d2ca8f203523609",
    "3552534a0a558bbed6aed32b30c495cca23d567ec52cac8be1a0730e8010255c",
)
FASHION_URL = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/"
FASHION_SHA256 = (
    "346e55b948d973a97e58d2351dde16a484bd415d4595297633bb08f03db6a073",
    "67da17c76eaffca5446c3361aaab5c3cd6d1c2608764d35dfb1850b086bf8dd5",
    "3aede38d61863908ad78613f6a32ed271626dd12800ba2636569512369268a84",
    "a04f17134ac03560a47e3764e11b92fc97de4d1bfaf8ba1a3aa29af54cc90845",
)
SWARM_URL = "https://archive.ics.uci.edu/static/public/524/swarm+behaviour.zip"
SWARM_FEATURES = 2400


def synthetic() -> Dataset:
    """The paper's 5,000 rows: each of 100 features sums functions of 20 normal latents."""
    z = np.random.RandomState(50).randn(5000, 20)
    choices = np.random.RandomState(2019).choice(13, 2000).reshape(20, 100)
    functions = [z - 0.5, z + 0.1, z / 2, -z, z, np.sin(z), z**2, np.exp(z)]  # choices 0 to 4 add nothing
    rows = np.sum([values @ (choices == choice) for choice, values in enumerate(functions, 5)], axis=0)
    return _scaled_whole(Dataset("synthetic", rows, numbered(100), source="arXiv:2311.10699"))


def images(name: str, url: str, checksums: tuple[str, ...]) -> Dataset:
    """An image set in MNIST's format: the training images, then the test images."""
    paths = [fetch(url + file, folder_of(name) / file, sha) for file, sha in zip(IDX_FILES, checksums, strict=True)]
    test, test_labels, train, train_labels = (np.frombuffer(gzip.decompress(p.read_bytes()), np.uint8) for p in paths)
    rows = np.concatenate([train[16:], test[16:]]).reshape(-1, 784)  # after the idx headers
    return Dataset(
        name,
        rows,
        numbered(784),
        source=url,
        labels=np.concatenate([train_labels[8:], test_labels[8:]]),
        label_name="label",
        image_shape=(28, 28),
        paper_scaler=Scaler(np.zeros(784), np.full(784, 255.0), (rows.mean(axis=0) / 255).astype(np.float32)),
    )


def swarm() -> Dataset:
    """Swarm Behaviour: Kaggle's file, which the paper used, or else Flocking.csv from UCI's archive."""
    path = folder_of("swarm") / "Swarm_Behaviour.csv"
    if not path.exists():
        try:
            path = fetch(SWARM_URL, path.with_name("swarm+behaviour.zip"), None)
        except StraddledError as error:
            raise StraddledError(f"{error} Kaggle's file, which the paper used, works too, as {path}.") from error
    try:
        file = zipfile.Path(path, "Swarm Behavior Data/Flocking.csv") if path.suffix == ".zip" else path
        with file.open("rb") as stream:
            table = pd.read_csv(stream, skipinitialspace=True, dtype=np.float32).rename(columns=str.strip)
    except (OSError, ValueError, zipfile.BadZipFile) as error:
        raise StraddledError(f"{path} is damaged ({error}). Delete it and get it again.") from error
    if len(table.columns) != SWARM_FEATURES + 1:
        raise StraddledError(f"{path} should have 2,400 features and a label, not {len(table.columns):,} columns.")
    *columns, label = table.columns
    rows = np.ascontiguousarray(table[columns])
    return _scaled_whole(Dataset("swarm", rows, tuple(columns), str(path), table[label].to_numpy(), label))


def _scaled_whole(data: Dataset) -> Dataset:
    return replace(data, paper_scaler=Scaler.fit(data.rows, data.usable, "minmax"))


NAMED: dict[str, Callable[[], Dataset]] = {
    "synthetic": synthetic,
    "mnist": partial(images, "mnist", MNIST_URL, MNIST_SHA256),
    "fashion-mnist": partial(images, "fashion-mnist", FASHION_URL, FASHION_SHA256),
    "swarm": swarm,
}
