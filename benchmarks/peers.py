"""The training loops that people write, for the paper's network and loss.

Usage: python peers.py torch|keras DATA.npy BATCH EPOCHS
Prints the seconds of each epoch, validation included, as JSON.
"""

import json
import sys
import time
from itertools import pairwise

import numpy as np


def torch_epochs(train, validation, batch, epochs):
    import torch
    from torch import nn

    train, validation = torch.tensor(train), torch.tensor(validation)
    widths = [train.shape[1], 64, 33, 64, train.shape[1]]
    model = nn.Sequential(*[part for pair in pairwise(widths) for part in (nn.Linear(*pair), nn.ReLU(inplace=True))])
    model[-1] = nn.Sigmoid()
    optimizer = torch.optim.SGD(model.parameters(), 0.1)

    def loss(rows):
        return torch.linalg.vector_norm(model(rows) - rows, dim=1).mean() / rows.shape[1] ** 0.5

    ends = [time.perf_counter()]
    for _ in range(epochs):
        for rows in (train[torch.randperm(len(train))] if batch < len(train) else train).split(batch):
            optimizer.zero_grad()
            loss(rows).backward()
            optimizer.step()
        with torch.no_grad():
            loss(validation).item()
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
