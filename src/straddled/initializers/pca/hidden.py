"""A hidden layer of any model: it carries the components of the block of data that lies under each of its outputs."""

import math
from dataclasses import dataclass

import numpy as np

from .canvas import Canvases, Unfolding
from .patches import Sites, blocks_under, patches
from .regression import Features, leading, predictive, whitened
from .sampling import FEWEST_ROWS, Sampler
from .units import Units, carried_count, design
from .wiring import Wiring

# A convolution does not know which positions matter, so each carries this many times its share of the bottleneck.
SURPLUS = 3


@dataclass(frozen=True)
class HiddenLayer:
    wiring: Wiring
    sampler: Sampler
    canvases: Canvases
    place: int
    rng: np.random.Generator

    def sample(self) -> tuple[np.ndarray, np.ndarray]:
        """Rows of the layer's inputs, and for each the data under it; or, where that is unknown, the inputs again."""
        call = self.wiring.calls[self.place]
        view = self.canvases.view(self.place)
        inputs = []
        targets = []
        for batch, trace, sites in self.sampler.sites(self.place, self.rng):
            inputs.append(patches(trace.inputs[self.place], call, sites))
            if view:
                targets.append(blocks_under(view.canvas(batch), call.grid, view.steps, view.sizes, sites))
        return np.concatenate(inputs), np.concatenate(targets or inputs)

    def sums(self, inputs: np.ndarray, targets: np.ndarray, width: int, ridge: float) -> tuple[Features, Units]:
        """What `width` of its units should compute, up to a common factor, and their design."""
        call = self.wiring.calls[self.place]
        norm = self.wiring.norm_of(self.place)
        can_shift = bool(call.bias or (norm is not None and self.wiring.calls[norm].bias))
        rank = 2 * carried_count(width, self._needed(call.grid)) + 64
        features = whitened(inputs, rank, can_shift, ridge, self.rng)
        unfolding = self.canvases.unfolding(self.place)
        if unfolding and width == call.width:
            return self._feature_map(features, unfolding)

        components, importance = predictive(features, targets, width)
        if self.wiring.is_latent_mean(self.place):
            units = Units(np.eye(len(importance), width), np.zeros(width), "the latent means, of unit variance")
        else:
            units = self._design(components.values, importance, width, call.grid)
        return components.mixed(units.mix, units.offsets if can_shift else 0.0), units

    def _feature_map(self, features: Features, unfolding: Unfolding) -> tuple[Features, Units]:
        """A dense layer whose outputs are reshaped for a convolution gives the same features at every position."""
        count = len(features.values)
        canvas = unfolding.view.canvas(slice(0, count))
        mean = canvas.mean(axis=0)
        coefficients = np.tensordot(features.values.T / count, canvas - mean, axes=1)  # an image for each feature
        # Convolutions know no position, so the mean image has to come with the rest, from a feature that is always 1.
        images = np.concatenate([coefficients, [mean - mean.reshape(-1, mean.shape[-1]).mean(axis=0)]])

        positions = math.prod(unfolding.grid)
        width = int(unfolding.channels.max()) + 1
        sites = Sites.chosen(len(images), unfolding.grid, len(images) * positions, self.rng)
        blocks = blocks_under(images, unfolding.grid, unfolding.view.steps, unfolding.view.sizes, sites)
        axes, importance = leading(blocks.T @ blocks / positions, width)
        loadings = (blocks @ (axes / importance)).astype(np.float32).reshape(len(images), positions, -1)

        some = features.values[: max(FEWEST_ROWS // positions, 16)]
        scores = np.tensordot(some, loadings[:-1], axes=1) + loadings[-1]
        units = self._design(scores.reshape(-1, len(importance)), importance, width, unfolding.grid)
        mix = (loadings @ units.mix.astype(np.float32))[:, unfolding.positions, unfolding.channels]
        sums = features.mixed(mix[:-1], mix[-1] + units.offsets[unfolding.channels])
        return sums, units._replace(note=f"at each position, {units.note}")

    def _design(self, scores: np.ndarray, importance: np.ndarray, width: int, grid: tuple[int, ...]) -> Units:
        curve = self.wiring.curve(self.place)
        return design(scores, importance, width, self._needed(grid), curve, self.wiring.dropout(self.place), self.rng)

    def _needed(self, grid: tuple[int, ...]) -> int:
        """How many components must pass at each position, for the bottleneck to be filled."""
        latent_size = self.wiring.latent_size
        return math.ceil(SURPLUS * latent_size / math.prod(grid)) if grid else latent_size
