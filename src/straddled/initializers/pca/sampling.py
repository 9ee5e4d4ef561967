"""What the layers of a model really get and give, on a bounded number of examples."""

import math
from collections.abc import Iterator

import numpy as np

from ...nn.probing import Examples, Probe, ProbedModel, Trace
from .patches import Sites

PASS_CELLS = 2_000_000  # in the widest layer's outputs, for one batch
FEWEST_EXAMPLES = 96
# A regression gets this many rows for each input, within these bounds.
ROWS_PER_INPUT = 12
FEWEST_ROWS, MOST_ROWS, MOST_CELLS = 4000, 8000, 12_000_000


class Sampler:
    def __init__(self, model: ProbedModel, examples: Examples) -> None:
        self.model = model
        self.examples = examples
        sizes = [math.prod(call.output_shape) for call in model.calls]
        self.batch_size = max(PASS_CELLS // max([examples.targets.shape[1], *sizes]), 2)

    def traces(self, count: int, probe: Probe) -> Iterator[tuple[slice, Trace]]:
        """Of the first `count` examples, a batch at a time."""
        count = min(count, len(self.examples))
        for first in range(0, count, self.batch_size):
            batch = slice(first, min(first + self.batch_size, count))
            yield batch, self.model.run(self.examples.inputs[batch], probe)

    def sites(self, place: int, rng: np.random.Generator, to_end: bool = False) -> Iterator[tuple[slice, Trace, Sites]]:
        """Enough of a linear layer's outputs for a regression, with the inputs that it gets."""
        call = self.model.calls[place]
        widest = call.fan_in if call.grid else max(call.fan_in, self.examples.targets.shape[1])
        rows = np.clip(ROWS_PER_INPUT * call.fan_in, FEWEST_ROWS, MOST_ROWS)
        rows = min(rows, max(MOST_CELLS // widest, 256))
        count = min(self._examples_for(place, 2 * rows), rows, len(self.examples))
        for batch, trace in self.traces(count, Probe(inputs_of=[place], to_end=to_end)):
            size = batch.stop - batch.start
            yield batch, trace, Sites.chosen(size, call.grid, math.ceil(rows * size / count), rng)

    def inputs(self, place: int) -> np.ndarray:
        """As (rows, channels), enough of them for their statistics."""
        traces = self.traces(self._examples_for(place, FEWEST_ROWS // 2), Probe(inputs_of=[place], to_end=False))
        return np.concatenate([_some_rows(trace.inputs[place]) for _, trace in traces])

    def outputs(self, place: int) -> np.ndarray:
        """As `inputs`."""
        traces = self.traces(self._examples_for(place, FEWEST_ROWS // 2), Probe(outputs_of=[place], to_end=False))
        return np.concatenate([_some_rows(trace.outputs[place]) for _, trace in traces])

    def error(self, count: int) -> float:
        """The mean squared error of the first `count` examples, while the model is not training."""
        errors = []
        for batch, trace in self.traces(count, Probe(training=False)):
            errors.append(np.square(trace.reconstruction - self.examples.targets[batch]).mean(axis=1, dtype=float))
        return float(np.nan_to_num(np.concatenate(errors).mean(), nan=np.inf, posinf=np.inf))

    def _examples_for(self, place: int, rows: int) -> int:
        positions = math.prod(self.model.calls[place].grid)
        return max(math.ceil(rows / positions), FEWEST_EXAMPLES)


def _some_rows(values: np.ndarray) -> np.ndarray:
    rows = values.reshape(-1, values.shape[-1])
    if len(rows) <= 2 * MOST_ROWS:
        return rows
    return rows[np.random.default_rng(0).integers(len(rows), size=2 * MOST_ROWS)]
