"""The training loops that people write, for the paper's loss. Each yields after an epoch and its validation.

As a script, `python peers.py NAME CLOCK` serves sweep.py and epochs.py: it reads a shape's index and an optimiser,
warms up, says so, waits for a line, and prints the median seconds of an epoch by that clock of the module `time`.
"""

import sys
import time
from functools import partial
from itertools import pairwise

import numpy as np
from shapes import RATES, SHAPES

WARM_UP, FEWEST_EPOCHS, SECONDS = 2, 3, 1.0
clock = time.perf_counter


def torch_model(widths, output="sigmoid"):
    from torch import nn

    parts = [part for pair in pairwise(widths) for part in (nn.Linear(*pair), nn.ReLU(inplace=True))]
    for linear in parts[::2]:  # as Keras starts
        nn.init.xavier_uniform_(linear.weight)
        nn.init.zeros_(linear.bias)
    return nn.Sequential(*parts[:-1], nn.Sigmoid() if output == "sigmoid" else nn.Identity())


def torch_loss(model, rows):
    return (model(rows) - rows).norm(dim=1).mean() / rows.shape[1] ** 0.5


def torch_epochs(train, validation, shape, optimizer, rate=None, compiled=False, device="cpu"):
    import torch

    train, validation = (torch.tensor(part, device=device) for part in (train, validation))
    model = torch_model(shape.widths, shape.output).to(device)
    kind = torch.optim.Adam if optimizer == "adam" else torch.optim.SGD
    optimizer, loss = kind(model.parameters(), rate or RATES[optimizer], fused=True), torch_loss
    if compiled:
        torch.compiler.reset()
        loss = torch.compile(loss, dynamic=False)
    while True:
        shuffled = train[torch.randperm(len(train), device=device)] if shape.batch < len(train) else train
        for rows in shuffled.split(shape.batch):
            optimizer.zero_grad()
            loss(model, rows).backward()
            optimizer.step()
        with torch.no_grad():
            yield loss(model, validation).item()


def keras_parts(shape, optimizer, rate=None):
    import keras
    from keras import layers, ops

    hidden = [layers.Dense(width, "relu") for width in shape.layers]
    model = keras.Sequential([keras.Input((shape.columns,)), *hidden, layers.Dense(shape.columns, shape.output)])
    optimizer = (keras.optimizers.Adam if optimizer == "adam" else keras.optimizers.SGD)(rate or RATES[optimizer])
    return model, optimizer, lambda rows, outputs: ops.sqrt(ops.mean((outputs - rows) ** 2, axis=1))


def keras_seconds(train, validation, shape, optimizer):
    """`fit` has a cost for each call, so its epochs are timed from within one."""
    import keras

    model, *rest = keras_parts(shape, optimizer)
    model.compile(*rest)
    timer = Timer()

    def tick(*_):
        model.stop_training = timer.tick()

    held = {"validation_data": (validation, validation), "validation_batch_size": len(validation)}
    ticks = [keras.callbacks.LambdaCallback(on_epoch_end=tick)]
    model.fit(train, train, shape.batch, 10**6, verbose=0, callbacks=ticks, shuffle=shape.batch < len(train), **held)
    return timer.median


def xla_epochs(train, validation, shape, optimizer, rate=None):
    """The whole epoch is one compiled program. It leaves out the rows that do not fill a batch."""
    import tensorflow as tf

    model, optimizer, loss = keras_parts(shape, optimizer, rate)
    optimizer.build(model.trainable_variables)

    @tf.function(jit_compile=True)
    def epoch(train, validation, batches):
        def step(rows):
            with tf.GradientTape() as tape:
                value = tf.reduce_mean(loss(rows, model(rows)))
            optimizer.apply(tape.gradient(value, model.trainable_variables), model.trainable_variables)

        if len(batches) == 1:
            step(train)
        else:
            for chosen in batches:
                step(tf.gather(train, chosen))
        return tf.reduce_mean(loss(validation, model(validation)))

    train, validation, rng = tf.constant(train), tf.constant(validation), np.random.default_rng(0)
    while True:
        order = rng.permutation(len(train))[len(train) % shape.batch :]
        yield float(epoch(train, validation, tf.constant(order.reshape(-1, shape.batch))))


class Timer:
    def __init__(self):
        self.warm, self.ends = 0, []

    def tick(self):
        """After each epoch. Returns whether enough have been timed."""
        self.warm += 1
        if self.warm == WARM_UP:
            print("ready", flush=True)
            input()
        if self.warm >= WARM_UP:
            self.ends.append(clock())
        return len(self.ends) > FEWEST_EPOCHS and self.ends[-1] - self.ends[0] > SECONDS

    @property
    def median(self):
        return float(np.median(np.diff(self.ends)))


def seconds_of(loop, *arguments):
    timer = Timer()
    for _ in loop(*arguments):
        if timer.tick():
            return timer.median


PEERS = {
    "PyTorch": partial(seconds_of, torch_epochs),
    "torch.compile": partial(seconds_of, partial(torch_epochs, compiled=True)),
    "Keras": keras_seconds,
    "XLA": partial(seconds_of, xla_epochs),
}

if __name__ == "__main__":
    clock = getattr(time, sys.argv[2])
    for line in sys.stdin:
        place, optimizer = line.split()
        shape = SHAPES[int(place)]
        print(PEERS[sys.argv[1]](*np.split(shape.data(), [shape.rows]), shape, optimizer), flush=True)
