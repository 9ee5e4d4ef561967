"""The zoo's data. `pca` was developed on other data: MNIST's training images, scikit-learn's samples and OddBench."""

import gzip
from typing import NamedTuple

import numpy as np
import pandas as pd
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from tables import FOLDER


class Split(NamedTuple):
    train: np.ndarray
    validation: np.ndarray


def split_of(train, validation):
    return Split(np.ascontiguousarray(train, np.float32), np.ascontiguousarray(validation, np.float32))


def held_out(rows, count):
    """`count` shuffled rows to train on, and a quarter as many others to validate on."""
    rows = np.random.default_rng(0).permutation(rows)
    return split_of(rows[:count], rows[count : count + count // 4])


def digits(part):
    pixels = gzip.decompress((FOLDER / "mnist" / f"{part}-images-idx3-ubyte.gz").read_bytes())
    return np.frombuffer(pixels, np.uint8, offset=16).reshape(-1, 28, 28) / np.float32(255)


def mnist(shape, count=8000):
    """MNIST's test images, in 0 to 1."""
    return held_out(digits("t10k").reshape(-1, *shape), count)


def whole_mnist():
    """As the Keras example has it: 60,000 images to train on, and the test images to validate on."""
    return split_of(digits("train")[..., None], digits("t10k")[..., None])


def moving_digits(count):
    """Clips of 8 frames of 16 x 16, in which a digit at half size drifts by up to a pixel a frame, and wraps."""
    small = digits("t10k")[: 2 * count].reshape(-1, 14, 2, 14, 2).mean(axis=(2, 4))
    images = np.pad(small, ((0, 0), (1, 1), (1, 1)))
    speeds = np.random.default_rng(0).integers(-1, 2, (len(images), 2))
    clips = [
        [np.roll(image, frame * speed, axis=(0, 1)) for frame in range(8)]
        for image, speed in zip(images, speeds, strict=True)
    ]
    return held_out(np.array(clips)[:, None], count)


def cifar(count=3200, lowest=-1):
    """Channels first, in `lowest` to 1."""
    images = np.load(FOLDER / "cifar10" / "images.npz")["X"].transpose(0, 3, 1, 2) / np.float32(255)
    return held_out(lowest + (1 - lowest) * images, count)


def scaled(split, scaler):
    scaler.fit(split.train)
    return split_of(*map(scaler.transform, split))


def raw_table(name):
    """The normal rows of one of ADBench's tables."""
    table = np.load(FOLDER / "adbench" / f"{name}.npz")
    rows = table["X"][table["y"] == 0]
    return held_out(rows, len(rows) * 4 // 5)


def standard_table(name):
    return scaled(raw_table(name), StandardScaler())


def unit_table(name):
    return scaled(raw_table(name), MinMaxScaler(clip=True))


def heartbeats():
    """ECG5000's 500 training beats of 140 steps, in 0 to 1."""
    split = held_out(np.loadtxt(FOLDER / "tables" / "ECG5000_TRAIN.txt")[:, 1:], 400)
    return split_of(*((rows - split.train.min()) / np.ptp(split.train) for rows in split))


def pump_windows(length, stride, flat=False):
    """Windows of SKAB's 8 sensors, standardised within each log. Every fifth log validates, so none overlap."""
    train = []
    validation = []
    for index, path in enumerate(sorted((FOLDER / "series" / "skab").iterdir())):
        log = pd.read_csv(path, sep=";").drop(columns=["datetime", "anomaly", "changepoint"])
        rows = StandardScaler().fit_transform(log)
        windows = np.lib.stride_tricks.sliding_window_view(rows, (length, 8))[::stride, 0]
        if flat:
            windows = windows.reshape(len(windows), -1)
        part = validation if index % 5 == 4 else train
        part.extend(windows)
    return split_of(np.random.default_rng(0).permutation(train), validation)
