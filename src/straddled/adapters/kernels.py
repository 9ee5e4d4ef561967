"""Set a model's layers one by one, with an initialiser that draws single kernels."""

from typing import Any

import numpy as np

from ..core.errors import StraddledError
from ..initializers.contracts import KernelInitializer, draw_kernel
from ..initializers.registry import describe
from .slots import Report, Weight, adapter_for


def set_kernels(model: Any, initializer: KernelInitializer, rng: np.random.Generator) -> Report:
    adapter = adapter_for(model)
    slots = adapter.slots(model)
    if not slots:
        raise StraddledError(f"This {type(model).__name__} has no dense, convolutional or embedding layer to set.")
    # Everything is drawn before anything is written, so that a failure leaves the model as it was.
    plan: list[tuple[Weight, np.ndarray, str]] = []
    for slot, own in zip(slots, rng.spawn(len(slots)), strict=True):
        plan.append((slot.kernel, draw_kernel(initializer, slot.shape, own, slot.groups), describe(initializer)))
        if slot.bias:
            plan.append((slot.bias, np.zeros(slot.shape.outputs * slot.groups), "zeros"))
    report, written = Report(), dict[int, str]()
    for weight, values, note in plan:
        if not weight.trainable:
            report.left[weight.name] = "frozen"
        elif id(weight.variable) not in written:
            weight.write(values)
            report.set[weight.name], written[id(weight.variable)] = note, weight.name
    for name, (variable, layer_type) in adapter.variables(model).items():
        if id(variable) in written:
            report.set.setdefault(name, f"tied to {written[id(variable)]}")
        else:
            report.left.setdefault(name, f"no rule for this weight of {layer_type}")
    return report
