"""A short run of a second-order optimiser on the whole model, for what no rule can set."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...nn.probing import Examples, Notes, Slope, Weight
from ...nn.soap import Soap
from .norms import measure_statistics
from .sampling import Sampler
from .wiring import Wiring

BATCH_SIZE = 32
RATE = 0.1  # as a share of each array's own size
LARGEST_SIZE = 0.15  # larger values, such as the biases that lift units over their corners, need fine steps too
WARM_UP = 10
JUDGING_EXAMPLES = 256
JUDGING_CELLS = 100_000  # so that narrow examples, among which the few odd ones count for much, are judged in numbers
# The budget is counted in multiplications and not on the clock, so that a seed gives the same weights on any machine.
EPOCH_SHARE = 0.7
FEWEST_STEPS, MOST_STEPS = 30, 400
LEAST_WORK = 3e10  # for a model that the rules serve badly; about a second
NARROW = 256  # values in an example
NARROW_EPOCHS = 6
CALL_WORK = 4e6  # what a framework's own overhead for one layer is worth


def is_narrow(examples: Examples) -> bool:
    """As a table's rows are. A network can then do far better than PCA, and Adam is slow to leave a linear start."""
    return examples.targets.shape[1] <= NARROW


def refined(wiring: Wiring, examples: Examples, notes: Notes) -> Notes:
    """The notes afterwards. If the model has not gained, it goes back to what the rules had made."""
    model = wiring.model
    free = _free_parameters(wiring)
    steps = _steps(wiring, examples, free)
    if steps < FEWEST_STEPS or not free:
        return notes
    statistics = [weight for call in model.calls for weight in call.statistics or ()]
    saved = {weight: weight.read() for weight in [*free, *statistics]}
    count = max(JUDGING_EXAMPLES, JUDGING_CELLS // examples.targets.shape[1])
    judge = Sampler(model, examples[-count:])  # the last to be trained on
    before = judge.error(count)
    with np.errstate(all="ignore"):
        _descend(wiring, examples, free, steps)
        for place in range(len(model.calls)):
            measure_statistics(Sampler(model, examples), place)
        has_gained = judge.error(count) < before
    if not has_gained:
        for weight, values in saved.items():
            weight.write(values)
        return notes
    ruled = {id(weight.variable): note for weight, note in notes.items()}
    moved = [weight for weight in free if not np.array_equal(weight.read(), saved[weight])]
    return notes | {weight: f"{ruled.get(id(weight.variable), 'its own')}; refined" for weight in moved}


def _free_parameters(wiring: Wiring) -> list[Weight]:
    """A VAE's encoder stays as it is, since only the model's own loss knows what its latent space may cost."""
    head = wiring.variance_head
    if not head:
        return list(wiring.model.parameters)
    decoder = [
        call for place, call in enumerate(wiring.calls) if place > head.place and not wiring.is_latent_mean(place)
    ]
    variables = {id(weight.variable) for call in decoder for weight in call.weights}
    return [weight for weight in wiring.model.parameters if id(weight.variable) in variables]


def _steps(wiring: Wiring, examples: Examples, free: Sequence[Weight]) -> int:
    shapes = {id(weight.variable): weight.read().shape for weight in wiring.model.parameters}
    products = 0.0  # for one example, forward
    for call in wiring.calls:
        if call.kind == "linear":
            products += math.prod(call.input_shape if call.window.transposed else call.output_shape) * _reach(call)
    ruled = {id(weight.variable) for call in wiring.calls for weight in call.weights}
    opaque = [call for call in wiring.calls if call.kind == "opaque"]
    positions = max([math.prod(call.input_shape[:-1]) for call in opaque], default=1)
    products += positions * sum(math.prod(shape) for key, shape in shapes.items() if key not in ruled)

    step_work = 3 * BATCH_SIZE * products + CALL_WORK * len(wiring.calls)
    optimizer_work = sum(Soap.work(shapes[id(weight.variable)]) for weight in free)
    step_cost = step_work + optimizer_work + CALL_WORK
    epoch_steps = examples.epoch / BATCH_SIZE
    steps = EPOCH_SHARE * epoch_steps * step_work / step_cost
    is_awkward = any(call.mirrored or call.window.groups > 1 for call in wiring.calls)
    if is_awkward or not wiring.heads or not ruled.issuperset(shapes):
        steps = max(steps, LEAST_WORK / step_cost)
    elif is_narrow(examples):
        steps = max(steps, min(LEAST_WORK / step_cost, NARROW_EPOCHS * epoch_steps))
    return min(int(steps), MOST_STEPS)


def _reach(call: Any) -> float:
    """The weights that each output reads or, if transposed, that each input feeds."""
    channels = call.width if call.window.transposed else call.input_shape[-1]
    return float(math.prod(call.window.sizes) * channels / call.window.groups)


def _descend(wiring: Wiring, examples: Examples, free: Sequence[Weight], steps: int) -> None:
    model = wiring.model
    output = wiring.output_curve
    slope: Slope = _cross_entropy_slope if output and output.name == "sigmoid" else _squares_slope
    values = {weight: weight.read() for weight in free}
    optimizers = {weight: Soap(array.shape) for weight, array in values.items()}
    sizes = {weight: _size(array) for weight, array in values.items()}
    for step in range(steps):
        batch = examples[np.arange(step * BATCH_SIZE, (step + 1) * BATCH_SIZE) % len(examples)]
        gradients = dict(zip(model.parameters, model.gradients(batch.inputs, batch.targets, slope), strict=True))
        if not all(np.isfinite(gradient).all() for gradient in gradients.values()):
            return
        rate = RATE * min((step + 1) / WARM_UP, 1 - step / steps)
        for weight, array in values.items():
            array -= rate * sizes[weight] * optimizers[weight].direction(gradients[weight])
            weight.write(array)


def _size(array: np.ndarray) -> float:
    """Biases often start at 0, and have far to go."""
    smallest = 0.01 if array.ndim > 1 else 0.1
    return float(np.clip(np.sqrt(np.square(array).mean()), smallest, LARGEST_SIZE))


def _squares_slope(outputs: Any, targets: Any) -> Any:
    return outputs - targets


def _cross_entropy_slope(outputs: Any, targets: Any) -> Any:
    return (outputs - targets) / (outputs * (1 - outputs) + 1e-6)
