"""One run: a model, an initializer and a seed. Each finished run is kept as a file.

Seconds are the process's CPU time, on one thread, so other work on the machine counts for little.
"""

import json
import time
from dataclasses import dataclass, replace

import keras
import numpy as np
import torch

import straddled
from straddled.io.files import drafted

from . import conventions, convolutional, data, dense, others, peers, variational
from .entry import Entry
from .trainers import trainer_for, validate

ZOO = {entry.name: entry for kind in (dense, convolutional, variational, conventions, others) for entry in kind.ENTRIES}
PUBLISHED = replace(ZOO["keras_example"], name="published", data=data.whole_mnist, epochs=10, reported="loss")
SHORT = 8  # epochs, after which all the initializers are compared
OWN_OPTIMIZER_EPOCHS = 2
PEERS = {"lsuv": peers.lsuv, "anyinit": peers.any_init}
INITIALIZERS = ["default", *PEERS, "pca"]


def seed_all(seed):
    keras.utils.set_random_seed(seed)
    torch.manual_seed(seed)


def initialize(entry, model, initializer, rows, seed):
    """Returns what there is to record of it."""
    record = {}
    examples = entry.examples(rows)  # which its user has already
    began = time.process_time()
    if initializer == "pca":
        report = straddled.initialize(model, data=examples, seed=seed, **entry.keywords)
        record["changed"] = bool(report.changed)
    elif initializer in PEERS:
        PEERS[initializer](entry, model, rows, seed)
    return record | {"initializer_seconds": time.process_time() - began}


@dataclass(frozen=True)
class Run:
    entry: Entry
    initializer: str
    seed: int
    own_optimizer: bool = False

    @property
    def name(self):
        ending = "-own" if self.own_optimizer else ""
        return f"{self.entry.name}-{self.initializer}-{self.seed}{ending}"

    @property
    def epochs(self):
        if self.own_optimizer:
            return OWN_OPTIMIZER_EPOCHS
        return SHORT if self.initializer in PEERS else self.entry.epochs

    def result(self, split):
        """Either `refused`, with the reason, or a `curve` with a point for epoch 0 and for each epoch after."""
        seed_all(self.seed)
        model = self.entry.factory()
        try:
            record = initialize(self.entry, model, self.initializer, split.train.copy(), self.seed)
        except Exception as error:  # a crash is a refusal too
            return {"refused": f"{type(error).__name__}: {error}"}
        trainer = trainer_for(self.entry, model, split.train, self.entry.optimizer if self.own_optimizer else None)
        torch.manual_seed(self.seed)  # the same noise, whatever the initializer drew
        shuffler = np.random.default_rng(self.seed)
        size = self.entry.batch_size
        curve = [{"seconds": 0.0} | validate(trainer, split.validation)]
        for _ in range(self.epochs):
            began = time.process_time()
            order = shuffler.permutation(len(split.train))
            trainer.train(split.train[order[first : first + size]] for first in range(0, len(order), size))
            seconds = curve[-1]["seconds"] + time.process_time() - began
            curve.append({"seconds": seconds} | validate(trainer, split.validation))
        return record | {"curve": curve}

    def path(self, folder):
        return folder / f"{self.name}.json"

    def kept(self, folder):
        path = self.path(folder)
        return json.loads(path.read_text()) if path.exists() else None

    def keep(self, folder, split):
        result = self.result(split)
        with drafted(self.path(folder)) as draft:
            draft.write_text(json.dumps(result))
        keras.backend.clear_session()
        return result


def runs_of(entry, initializer, seeds):
    runs = [Run(entry, initializer, seed) for seed in range(seeds)]
    if entry.optimizer and initializer not in PEERS:
        runs.append(Run(entry, initializer, 0, own_optimizer=True))
    return runs
