"""A framework's trained model as it is served: from examples in the data's own units to their reconstructions."""

import math
from typing import Any

from ..adapters.conventions import directly
from ..adapters.exports import exporter
from ..data.dataset import Dataset
from ..data.packing import Packing
from ..features.scaler import Scaler
from .framework import FrameworkModel


def served(trainable: FrameworkModel, model: Any, scaler: Scaler, data: Dataset) -> tuple[Any, tuple[int, ...]]:
    """Also returns the shape of an example that it takes: the data's, if a user's model gives that, or else flat."""
    calling = trainable.calling
    convention = calling.convention
    exports = exporter(calling.framework)
    width = data.shape[1]
    is_plain = convention.forward is directly
    gives_rows = len(convention.gives) == 1
    if not (is_plain and gives_rows and convention.shape == (width,) and not convention.key and not convention.logits):
        function = calling.reconstructed if trainable.is_autoencoder else calling.predicted
        model = exports.called(model, function, width, is_plain)
    model = exports.in_own_units([model], scaler, unscale=trainable.is_autoencoder)
    if gives_rows or not trainable.config.is_users or data.entry_shape == (width,):
        return model, (width,)
    return exports.in_shape(model, data.entry_shape), data.entry_shape


def served_as_given(trainable: FrameworkModel, model: Any, packing: Packing) -> Any:
    """For a caller's own inputs and targets, which are never scaled."""
    if not packing.denoises:
        return model
    calling = trainable.calling
    exports = exporter(calling.framework)
    is_plain = calling.convention.forward is directly
    flat = exports.called(model, calling.reconstructed, math.prod(packing.input_shape), is_plain)
    return exports.in_shape(flat, packing.input_shape)
