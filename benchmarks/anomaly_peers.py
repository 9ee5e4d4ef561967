"""PyOD's detectors at their defaults, on standardised numbers and one-hot categories."""

import numpy as np
import pandas as pd
from pyod.models.ecod import ECOD
from pyod.models.iforest import IForest
from pyod.models.knn import KNN
from pyod.models.lof import LOF
from sklearn.preprocessing import StandardScaler


def _autoencoder(seed):
    from pyod.models.auto_encoder import AutoEncoder  # it needs PyTorch, which takes seconds to import

    return AutoEncoder(random_state=seed, verbose=0)


PEERS = {
    "nearest neighbours": lambda seed: KNN(),
    "isolation forest": lambda seed: IForest(random_state=seed),
    "LOF": lambda seed: LOF(),
    "ECOD": lambda seed: ECOD(),
    "PyOD's autoencoder": _autoencoder,
}


def peer_scores(peer, task, seed):
    """The test rows' scores. A peer that scores its own training rows leaves each out of its neighbours."""
    train = _numbers(task.train, like=task.train)
    scaler = StandardScaler().fit(train)
    detector = PEERS[peer](seed).fit(scaler.transform(train))
    if task.is_unlabelled:
        return detector.decision_scores_
    return detector.decision_function(scaler.transform(_numbers(task.test, like=task.train)))


def _numbers(rows, like):
    if isinstance(rows, np.ndarray):
        return rows
    return pd.get_dummies(rows).reindex(columns=pd.get_dummies(like).columns, fill_value=0).to_numpy(float)
