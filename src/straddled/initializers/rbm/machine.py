"""One restricted Boltzmann machine, trained by contrastive divergence (Hinton and Salakhutdinov 2006)."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.blocks import blocks
from ...core.seeds import sample
from ...nn.principal import principal_axes
from .units import BOUNDED, Units, mean_of, sample_of

BATCH_ROWS = 100
WEIGHT_COST = 0.0002
MOMENTUM = 0.9
EARLY_MOMENTUM = 0.5  # in the first steps
EARLY_STEPS = 500


def as_dense(rows: Any) -> np.ndarray:
    """Word counts come as a SciPy sparse matrix, and are filled out a batch at a time."""
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


def _biases_for(units: Units, means: np.ndarray) -> np.ndarray:
    """Those that give units with no other input these means."""
    match units:
        case "bernoulli":
            chances = np.clip(means, 0.002, 0.998)
            return np.log(chances / (1 - chances))
        case "spin":
            return _biases_for("bernoulli", (means + 1) / 2) / 2
        case "poisson":
            return np.log((means + 1e-4) / (means.sum() + 1e-4))
        case _:
            return means


@dataclass(frozen=True, eq=False)
class Machine:
    visible: Units
    hidden: Units
    kernel: np.ndarray  # (visible, hidden)
    visible_bias: np.ndarray
    hidden_bias: np.ndarray

    @classmethod
    def untrained(cls, visible: Units, hidden: Units, rows: Any, width: int, rng: np.random.Generator) -> "Machine":
        """Small weights, and visible biases that already give each column its mean."""
        biases = _biases_for(visible, np.ravel(rows.mean(axis=0)))
        spread = min(0.1, max(len(biases), width) ** -0.5)
        if visible not in BOUNDED or hidden not in BOUNDED:
            spread /= 4
        kernel = spread * rng.standard_normal((len(biases), width), np.float32)
        return cls(visible, hidden, kernel, biases.astype(np.float32), np.zeros(width, np.float32))

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.kernel, self.visible_bias, self.hidden_bias

    def hidden_means(self, rows: Any) -> np.ndarray:
        return mean_of(self.hidden, rows @ self.kernel + self.hidden_bias)

    def is_sound(self, rows: Any) -> bool:
        """Whether it is finite and, if nothing bounds its reconstructions, about as good as the centred rows' 0."""
        if self.visible != "gaussian":
            return bool(np.isfinite(self.kernel).all())
        squared_error = 0.0
        for block in blocks(len(rows), max(self.kernel.shape)):
            errors = self.hidden_means(rows[block]) @ self.kernel.T + self.visible_bias - rows[block]
            squared_error += np.vdot(errors, errors)
        return bool(squared_error < 1.1 * np.vdot(rows, rows) + 0.01 * rows.size)

    def _chain(self, rows: np.ndarray, hidden_sums: np.ndarray, steps: int, rng: np.random.Generator) -> np.ndarray:
        """The visible units after some steps of Gibbs sampling from the rows, or their means after a single one."""
        lengths = rows.sum(axis=1, keepdims=True)
        for step in range(steps):
            if step > 0:
                hidden_sums = rows @ self.kernel + self.hidden_bias
            sums = sample_of(self.hidden, hidden_sums, rng) @ self.kernel.T + self.visible_bias
            rows = sample_of(self.visible, sums, rng, lengths) if steps > 1 else mean_of(self.visible, sums, lengths)
        return rows

    def gradient(self, rows: np.ndarray, steps: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """An estimate of the mean log-likelihood's gradient in `arrays`, which grows exact with the steps.

        A single step ends on the visible means, as Hinton's does: that is biased too, and much less noisy.
        """
        sums = rows @ self.kernel + self.hidden_bias
        dreams = self._chain(rows, sums, steps, rng)
        seen = mean_of(self.hidden, sums) / len(rows)
        dreamt = self.hidden_means(dreams) / len(rows)
        # The rows' products less the dreams', in one multiplication.
        pairs = np.vstack([rows, dreams]).T @ np.vstack([seen, -dreamt])
        return pairs, (rows - dreams).mean(axis=0), (seen - dreamt).sum(axis=0)

    def train(self, rows: Any, epochs: int, rate: float, steps: int, rng: np.random.Generator) -> None:
        """In place, with momentum. `rate` is that for binary units."""
        count = rows.shape[0]
        batch_size = min(max(count // 50, 10), BATCH_ROWS)
        probe = rows[sample(np.arange(count), 1000, rng)]
        rate /= self._stiffness(as_dense(probe), rng)
        done = 0
        velocities = [np.zeros_like(array) for array in self.arrays]
        for _ in range(epochs):
            for chosen in np.array_split(rng.permutation(count), math.ceil(count / batch_size)):
                gradients = self.gradient(as_dense(rows[chosen]), steps, rng)
                momentum = EARLY_MOMENTUM if done < EARLY_STEPS else MOMENTUM
                for array, velocity, gradient in zip(self.arrays, velocities, gradients, strict=True):
                    gradient *= rate
                    velocity *= momentum
                    velocity += gradient
                    array += velocity
                self.kernel[:] *= 1 - WEIGHT_COST * rate / (1 - MOMENTUM)
                done += 1

    def _stiffness(self, rows: np.ndarray, rng: np.random.Generator) -> float:
        """Units that do not saturate diverge unless the rate falls with the rows' largest second moment."""
        if self.visible in BOUNDED and self.hidden in BOUNDED:
            return 1.0
        _, deviations = principal_axes(rows, 1, rng)
        moment = float(np.square(deviations).max(initial=1.0))
        return moment**0.5 if self.visible == "poisson" else moment  # counts saturate only at a document's length
