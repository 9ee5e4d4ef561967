"""Fit a framework's model to the data, and do no harm: it keeps its own weights unless the new ones beat them."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from ..adapters.conventions import Convention, Forward, find_convention
from ..adapters.kernels import report_on
from ..adapters.report import Report
from ..adapters.slots import adapter_for
from ..initializers.contracts import ModelInitializer
from ..initializers.pca.sampling import Sampler
from ..nn.principal import principal_axes
from ..nn.probing import Examples, Notes, ProbedModel

TRACED_EXAMPLES = 7  # a number that no other axis is likely to have
HELD_OUT_SHARE, MOST_HELD_OUT = 0.1, 256
PCA_CELLS = 10_000_000  # that the report keeps, until it is asked for PCA's loss
KEPT = "The model keeps its own weights, as the start did not beat them."
MAYBE_LOGITS = (
    "The data lies between 0 and 1, and the model's output has no activation. It was fitted to give those values. "
    'If your loss applies the sigmoid, as BCEWithLogitsLoss does, pass output="logits"; if not, output="values".'
)


def fit_model(
    model: Any,
    initializer: ModelInitializer,
    examples: Examples,
    rng: np.random.Generator,
    forward: Forward | None,
    output: str | None,
    checks: bool,
) -> Report:
    if output is None and adapter_for(model).gives_logits(model):
        output = "logits"
    convention = find_convention(model, examples.inputs[:2], forward).giving(output)
    count = int(np.clip(HELD_OUT_SHARE * len(examples), 1, MOST_HELD_OUT)) if checks else 0
    held_out = examples[:count]
    fitted = examples[count:]
    with only_noted_changes(model) as notes:
        live = probed(model, convention, examples.inputs)
        before = Sampler(live, held_out).error(count) if checks else np.inf
        fit = initializer.fit_model(live, fitted, rng)
        after = Sampler(live, held_out).error(count) if checks else 0.0
        if after < before:
            notes |= fit.notes
    if not checks:
        return report_on(model, notes)

    doubts = list(fit.warnings)
    if notes and output is None and fit.has_linear_output and _is_unit_range(fitted.targets):
        doubts.append(MAYBE_LOGITS)
    for doubt in doubts:
        warnings.warn(doubt, stacklevel=4)
    some_fitted = fitted.targets[: max(PCA_CELLS // fitted.targets.shape[1], 16)].copy()
    return replace(
        report_on(model, notes, None if notes else "no worse than the start"),
        loss_before=before,
        loss_after=after if notes else before,
        latent_size=fit.latent_size,
        notes=(*doubts, *([] if notes else [KEPT])),
        measure_pca=partial(_pca_error, some_fitted, held_out.targets.copy(), fit.latent_size),
    )


def probed(model: Any, convention: Convention, inputs: np.ndarray) -> ProbedModel:
    few = np.resize(inputs[:TRACED_EXAMPLES], (TRACED_EXAMPLES, *inputs.shape[1:]))
    return adapter_for(model).probed(model, partial(convention.reconstruct, model), few)


@contextmanager
def only_noted_changes(model: Any) -> Iterator[Notes]:
    """When the block ends, all of the model is as it was, counters too, but for the weights in the notes."""
    adapter = adapter_for(model)
    state = adapter.state(model)
    notes: Notes = {}
    try:
        yield notes
        new_values = {weight: weight.read() for weight in notes}
    finally:
        adapter.restore(model, state)
    for weight, values in new_values.items():
        weight.write(values)


def _is_unit_range(targets: np.ndarray) -> bool:
    return bool(targets.min() >= 0 and targets.max() <= 1)


def _pca_error(fitted: np.ndarray, held_out: np.ndarray, size: int) -> float:
    if size >= fitted.shape[1]:
        return 0.0
    mean = fitted.mean(axis=0)
    axes, _ = principal_axes(fitted - mean, size, np.random.default_rng(0))
    centred = held_out - mean
    return float(np.square(centred - centred @ axes @ axes.T).mean())
