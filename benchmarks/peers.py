"""The training loops that people write, for the paper's network and loss.

Usage: python peers.py torch|keras DATA.npy BATCH EPOCHS
Prints the seconds of each epoch, validation included, as JSON.
"""

import json
import sys
import time
from itertools import pairwise

import numpy as np


def torch_model(columns):
    from torch import nn

    pairs = pairwise([columns, 64, 33, 64, columns])
    return nn.Sequential(
        *[part for pair in pairs for part in (nn.Linear(*pair), nn.ReLU(inplace=True))][:-1], nn.Sigmoid()
    )


def torch_loss(model, rows):
    return (model(rows) - rows).norm(dim=1).mean() / rows.shape[1] ** 0.5


def torch_epochs(train, validation, batch, epochs):
    import torch

    train, validation, model = torch.tensor(train), torch.tensor(validation), torch_model(train.shape[1])
    optimizer = torch.optim.SGD(model.parameters(), 0.1)
    ends = [time.perf_counter()]
    for _ in range(epochs):
        for rows in (train[torch.randperm(len(train))] if batch < len(train) else train).split(batch):
            optimizer.zero_grad()
            torch_loss(model, rows).backward()
            optimizer.step()
        with torch.no_grad():
            torch_loss(model, validation).item()
        ends.append(time.perf_counter())
    return np.diff(ends).tolist()


def keras_epochs(train, validation, batch, epochs):
    import keras
    from keras import layers, ops

    hidden = [layers.Dense(width, "relu") for width in (64, 33, 64)]
    model = keras.Sequential([keras.Input(train.shape[1:]), *hidden, layers.Dense(train.shape[1], "sigmoid")])
    model.compile(keras.optimizers.SGD(0.1), lambda rows, outputs: ops.sqrt(ops.mean((outputs - rows) ** 2, axis=1)))
    ends = [time.perf_counter()]
    clock = keras.callbacks.LambdaCallback(on_epoch_end=lambda *_: ends.append(time.perf_counter()))
    held = {"validation_data": (validation, validation), "validation_batch_size": len(validation)}
    model.fit(train, train, batch, epochs, verbose=0, callbacks=[clock], shuffle=batch < len(train), **held)
    return np.diff(ends).tolist()


if __name__ == "__main__":
    peer, path, *numbers = sys.argv[1:]
    batch, epochs = map(int, numbers)
    rows = np.load(path)
    loop = {"torch": torch_epochs, "keras": keras_epochs}[peer]
    print(json.dumps(loop(*np.split(rows, [len(rows) * 4 // 5]), batch, epochs)))
