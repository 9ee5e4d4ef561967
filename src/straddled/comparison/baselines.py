"""What each run is held against, as a unit of work."""

from dataclasses import dataclass

import numpy as np

from ..analysis.baselines import class_shares, mean_baseline, pca_network
from ..analysis.separability import separability
from ..data.dataset import Dataset
from ..data.splits import Split
from ..nn.losses import mean_loss
from ..training.history import Callback
from ..training.tasks import TrainingTask

Measures = dict[str, dict[str, float]]  # by baseline, its `final_loss` and any others


@dataclass(frozen=True, eq=False)
class BaselinesTask:
    beside: TrainingTask  # whose split and loss they share

    @property
    def run(self) -> int:
        return self.beside.run

    def __call__(self, data: Dataset, callback: Callback) -> Measures:
        return self.measure(data, self.beside.split(data))

    def measure(self, data: Dataset, split: Split) -> Measures:
        model = self.beside.model(data)
        if self.beside.config.classifies and not data.packing:
            return {"baseline:mean": class_shares(split)}
        if not model.reconstructs:
            return {}
        loss = self.beside.config.reconstruction_loss
        means = split.fill
        if data.paper_scaler:  # which has the means of the whole data set, and not of the training rows
            means = np.nanmean(split.train, axis=0, dtype=float).astype(np.float32)
        baselines = {"baseline:mean": {"final_loss": mean_baseline(loss, split.validation, means)}}
        latent_size = model.latent_size(split)
        if latent_size:
            pca = pca_network(split, latent_size)
            baselines["baseline:pca"] = {"final_loss": mean_loss(loss, pca, split.validation, split.fill)}
            if self.beside.measured and len(data.classes):
                baselines["baseline:pca"]["separability"] = separability(pca.encode, split)
        return baselines
