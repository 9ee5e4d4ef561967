"""A training loop for each framework, with as little overhead as each allows."""

from functools import partial

import keras
import numpy as np
import tensorflow as tf
import torch

tf.get_logger().setLevel("ERROR")  # it takes one trace for each of many models for retracing


def judged(entry, output, batch):
    """What validation needs of a batch, as the framework's tensors."""
    parts = {"loss": entry.loss(output, batch), "reconstruction": entry.reconstruction(output, batch)}
    if entry.posterior:
        parts["mean"], parts["log_variance"] = entry.posterior(output)
    return parts


class TorchTrainer:
    def __init__(self, entry, model, example, optimizer=None):
        self.entry = entry
        self.model = model
        self.evaluate(example)  # builds lazy layers
        self.optimizer = (optimizer or partial(torch.optim.Adam, lr=0.001, fused=True))(model.parameters())

    def train(self, batches):
        self.model.train()
        for batch in map(torch.from_numpy, batches):
            self.optimizer.zero_grad()
            self.entry.loss(self.entry.call(self.model, batch), batch).backward()
            self.optimizer.step()

    def evaluate(self, rows):
        self.model.eval()
        batch = torch.from_numpy(rows)
        with torch.no_grad():
            parts = judged(self.entry, self.entry.call(self.model, batch), batch)
        return {name: part.numpy() for name, part in parts.items()}


class KerasTrainer:
    def __init__(self, entry, model, example, optimizer=None):
        self.entry = entry
        self.model = model
        entry.call(model, tf.constant(example), training=False)  # builds a subclass
        self.optimizer = (optimizer or partial(keras.optimizers.Adam, 0.001))()
        self.optimizer.build(model.trainable_variables)
        compiled = tf.function(input_signature=[tf.TensorSpec((None, *example.shape[1:]))], autograph=False)
        self.step = compiled(self._step)
        self.judge = compiled(self._judge)
        self._warm_up(example)

    def _warm_up(self, example):
        """Take one step and undo it, so that tracing is on no one's clock."""
        variables = [*self.model.variables, *self.optimizer.variables]
        values = [variable.numpy() for variable in variables]
        self.step(example)
        for variable, value in zip(variables, values, strict=True):
            variable.assign(value)

    def _step(self, batch):
        with tf.GradientTape() as tape:
            loss = self.entry.loss(self.entry.call(self.model, batch, training=True), batch)
        weights = self.model.trainable_variables
        self.optimizer.apply(tape.gradient(loss, weights), weights)

    def _judge(self, batch):
        return judged(self.entry, self.entry.call(self.model, batch, training=False), batch)

    def train(self, batches):
        for batch in batches:
            self.step(batch)

    def evaluate(self, rows):
        return {name: part.numpy() for name, part in self.judge(rows).items()}


def trainer_for(entry, model, rows, optimizer=None):
    kind = KerasTrainer if isinstance(model, keras.Model) else TorchTrainer
    return kind(entry, model, rows[: entry.batch_size], optimizer)


def validate(trainer, rows):
    """The reported loss; for a VAE also the KL divergence, and the latent units whose mean has a variance over 0.01."""
    batches = np.array_split(rows, max(len(rows) // 200, 1))
    results = [trainer.evaluate(batch) for batch in batches]

    def joined(name):
        return np.concatenate([result[name] for result in results], dtype=float)

    if trainer.entry.reported == "loss":
        loss = np.average([result["loss"] for result in results], weights=list(map(len, batches)))
    else:
        loss = np.mean((joined("reconstruction").reshape(rows.shape) - rows) ** 2)
    measures = {"loss": float(loss)}
    if trainer.entry.posterior:
        mean = joined("mean")
        log_variance = joined("log_variance")
        measures["kl"] = float(np.sum(mean**2 + np.exp(log_variance) - 1 - log_variance) / 2 / len(rows))
        measures["active_units"] = int(np.count_nonzero(mean.var(axis=0) > 0.01))
    return measures
