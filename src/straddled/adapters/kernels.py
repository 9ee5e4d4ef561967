"""Set a model's layers one by one, with an initialiser that draws single kernels."""

from typing import Any

import numpy as np

from ..core.errors import StraddledError
from ..initializers.contracts import KernelInitializer, draw_kernel
from ..initializers.registry import describe
from ..nn.probing import Notes, Weight
from .report import Report
from .slots import adapter_for


def set_kernels(model: Any, initializer: KernelInitializer, rng: np.random.Generator) -> Report:
    slots = adapter_for(model).slots(model)
    if not slots:
        raise StraddledError(f"This {type(model).__name__} has no dense, convolutional or embedding layer to set.")
    # Everything is drawn before anything is written, so that a failure leaves the model as it was.
    plan: list[tuple[Weight, np.ndarray, str]] = []
    for slot, own in zip(slots, rng.spawn(len(slots)), strict=True):
        plan.append((slot.kernel, draw_kernel(initializer, slot.shape, own, slot.groups), describe(initializer)))
        if slot.bias:
            plan.append((slot.bias, np.zeros(slot.shape.outputs * slot.groups), "zeros"))
    notes: Notes = {}
    written = set()
    for weight, values, note in plan:
        if weight.trainable and id(weight.variable) not in written:
            weight.write(values)
            written.add(id(weight.variable))
            notes[weight] = note
    return report_on(model, notes)


def report_on(model: Any, notes: Notes, why_left: str | None = None) -> Report:
    """Every weight of the model, with its note or the reason that it has none."""
    done = {id(weight.variable): note for weight, note in notes.items()}
    report = Report()
    first_names: dict[int, str] = {}
    for name, (weight, layer_type) in adapter_for(model).variables(model).items():
        key = id(weight.variable)
        first_name = first_names.setdefault(key, name)
        if key in done:
            report.set[name] = done[key] if name == first_name else f"tied to {first_name}"
        elif not weight.trainable:
            report.left[name] = "frozen"
        else:
            report.left[name] = why_left or f"no rule for this weight of {layer_type}"
    return report
