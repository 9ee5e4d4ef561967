"""Where on the data each layer's outputs lie."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from ...nn.probing import Examples, Probe
from .wiring import Wiring


class View(NamedTuple):
    canvas: Callable[[slice], np.ndarray]  # some examples' data, as (examples, *axes, channels)
    steps: np.ndarray  # its cells between two of the layer's positions, along each axis
    sizes: np.ndarray  # its cells that one position stands for


class Unfolding(NamedTuple):
    """How a dense layer's outputs are reshaped into a feature map."""

    grid: tuple[int, ...]
    positions: np.ndarray  # of each unit, counted along the flat grid
    channels: np.ndarray
    view: View


class Canvases:
    """An encoder's layers lie on the data as its first layer sees it, and a decoder's as its last layer gives it."""

    def __init__(self, wiring: Wiring, examples: Examples) -> None:
        self.wiring = wiring
        self.calls = wiring.calls
        self.examples = examples
        self.head_cells = {head: wiring.cells_reached(head, wiring.output) for head in wiring.heads}

    def at_head(self, head: int, values: np.ndarray) -> np.ndarray:
        """Reconstructions, laid out as the head's outputs. One that is cropped away gets the mean."""
        cells = self.head_cells[head]
        shape = self.calls[head].output_shape
        places = np.full(math.prod(shape), -1)
        places[cells[cells >= 0]] = np.flatnonzero(cells >= 0)
        laid_out = values.take(places, axis=1)
        if (places < 0).any():
            laid_out[:, places < 0] = values.mean()
        return laid_out.reshape(-1, *shape)

    def view(self, place: int) -> View | None:
        """None where nothing says how the layer's positions lie on the data."""
        call = self.calls[place]
        if not call.grid:
            return View(lambda batch: self.examples.targets[batch], np.ones(0), np.ones(0))
        found = self._from_head(place) or self._from_inputs(place)
        if not found:
            return None
        canvas, steps = found
        following = [
            self.calls[link.target] for link in self.wiring.next_layers(place) if link.target in self.wiring.linear
        ]
        pooling = self._ratio(call.grid, following[0].input_shape[:-1]) if following else None
        return View(canvas, steps, steps * (1 if pooling is None else np.maximum(pooling, 1)))

    def unfolding(self, place: int) -> Unfolding | None:
        links = self.wiring.next_layers(place)
        target = links[0].target
        if self.calls[place].grid or target not in self.wiring.linear:
            return None
        *grid, width = self.calls[target].input_shape
        found = self._from_head(target) if grid else None
        if not found:
            return None
        units = self.wiring.cells_reached(place, target)
        numbers, firsts = np.unique(units, return_index=True)
        firsts = firsts[numbers >= 0]
        *coordinates, channels = np.unravel_index(firsts, (*grid, width))
        ranks = [np.unique(along, return_inverse=True)[1] for along in coordinates]  # there may be upsampling between
        own_grid = tuple(int(along.max(initial=0)) + 1 for along in ranks)
        if len(firsts) != self.calls[place].width or math.prod(own_grid) == 1:
            return None
        canvas, steps = found
        steps = steps / self._stride(target) * np.array(grid) / own_grid
        return Unfolding(own_grid, np.ravel_multi_index(ranks, own_grid), channels, View(canvas, steps, steps))

    def _from_head(self, place: int) -> tuple[Callable[[slice], np.ndarray], np.ndarray] | None:
        call = self.calls[place]
        if place in self.wiring.heads:
            return lambda batch: self.at_head(place, self.examples.targets[batch]), np.ones(len(call.grid))
        for link in self.wiring.next_layers(place):
            if link.target in self.wiring.linear:
                pooling = self._ratio(call.grid, self.calls[link.target].input_shape[:-1])
                found = None if pooling is None else self._from_head(link.target)
                if found:
                    return found[0], found[1] / self._stride(link.target) / pooling
        return None

    def _from_inputs(self, place: int) -> tuple[Callable[[slice], np.ndarray], np.ndarray] | None:
        call = self.calls[place]
        sources = self.wiring.sources(place)
        if not sources:
            return partial(self._inputs_of, place), self._stride(place)
        source = sources[0].source
        pooling = self._ratio(self.calls[source].grid, call.input_shape[:-1])
        found = None if pooling is None else self._from_inputs(source)
        return found and (found[0], found[1] * pooling * self._stride(place))

    def _inputs_of(self, place: int, batch: slice) -> np.ndarray:
        clean = self.examples.targets[batch].reshape(self.examples.inputs[batch].shape)
        return self.wiring.model.run(clean, Probe([place], to_end=False, training=False)).inputs[place]

    def _stride(self, place: int) -> np.ndarray:
        """How much farther apart its outputs lie than its inputs."""
        call = self.calls[place]
        strides = np.array(call.window.strides or (1,) * len(call.grid), float)
        return 1 / strides if call.window.transposed else strides

    @staticmethod
    def _ratio(before: tuple[int, ...], after: tuple[int, ...]) -> np.ndarray | None:
        """The pooling between two grids; below 1 for upsampling. Padding and cropping are rounded away."""
        if not before or len(before) != len(after):
            return None
        ratios = np.divide(before, after)
        return np.where(ratios >= 1, np.round(ratios), 1 / np.maximum(np.round(1 / ratios), 1))
