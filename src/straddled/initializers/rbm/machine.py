"""One restricted Boltzmann machine, trained by contrastive divergence (Hinton and Salakhutdinov 2006)."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from ...core.blocks import blocks
from ...core.seeds import sample
from ...nn.principal import principal_axes
from .units import Units, mean_of, sample_of

BATCH_ROWS = 100
WEIGHT_COST = 0.0002
EARLY_MOMENTUM, MOMENTUM, EARLY_STEPS = 0.5, 0.9, 500
BOUNDED = ("bernoulli", "spin")


def as_dense(rows: Any) -> np.ndarray:
    """Word counts come as a SciPy sparse matrix, and are filled out a batch at a time."""
    return rows if isinstance(rows, np.ndarray) else rows.toarray()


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
        means = np.ravel(rows.mean(axis=0))
        if visible in BOUNDED:
            chances = np.clip(means if visible == "bernoulli" else (means + 1) / 2, 0.002, 0.998)
            means = np.log(chances / (1 - chances)) / (1 if visible == "bernoulli" else 2)
        elif visible == "poisson":
            means = np.log((means + 1e-4) / (means.sum() + 1e-4))
        spread = min(0.1, max(len(means), width) ** -0.5) / (1 if {visible, hidden} <= set(BOUNDED) else 4)
        kernel = spread * rng.standard_normal((len(means), width), np.float32)
        return cls(visible, hidden, kernel, means.astype(np.float32), np.zeros(width, np.float32))

    @property
    def arrays(self) -> tuple[np.ndarray, ...]:
        return self.kernel, self.visible_bias, self.hidden_bias

    def hidden_means(self, rows: Any) -> np.ndarray:
        return mean_of(self.hidden, rows @ self.kernel + self.hidden_bias)

    def is_sound(self, rows: Any) -> bool:
        """Whether it is finite and, if nothing bounds its reconstructions, about as good as the centred rows' 0."""
        if self.visible != "gaussian":
            return bool(np.isfinite(self.kernel).all())
        parts = [rows[at] for at in blocks(len(rows), max(self.kernel.shape))]
        errors = (self.hidden_means(part) @ self.kernel.T + self.visible_bias - part for part in parts)
        return bool(sum(np.vdot(error, error) for error in errors) < 1.1 * np.vdot(rows, rows) + 0.01 * rows.size)

    def _chain(self, rows: np.ndarray, hidden_sums: np.ndarray, steps: int, rng: np.random.Generator) -> np.ndarray:
        """The visible units after some steps of Gibbs sampling from the rows, or their means after a single one."""
        lengths = rows.sum(axis=1, keepdims=True)
        for left in reversed(range(steps)):
            sums = sample_of(self.hidden, hidden_sums, rng) @ self.kernel.T + self.visible_bias
            rows = sample_of(self.visible, sums, rng, lengths) if steps > 1 else mean_of(self.visible, sums, lengths)
            hidden_sums = rows @ self.kernel + self.hidden_bias if left else hidden_sums
        return rows

    def gradient(self, rows: np.ndarray, steps: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        """An estimate of the mean log-likelihood's gradient in `arrays`, which grows exact with the steps.

        A single step ends on the visible means, as Hinton's does: that is biased too, and much less noisy.
        """
        sums = rows @ self.kernel + self.hidden_bias
        dreams = self._chain(rows, sums, steps, rng)
        seen, dreamt = mean_of(self.hidden, sums) / len(rows), self.hidden_means(dreams) / len(rows)
        pairs = np.vstack([rows, dreams]).T @ np.vstack([seen, -dreamt])
        return pairs, (rows - dreams).mean(axis=0), (seen - dreamt).sum(axis=0)

    def train(self, rows: Any, epochs: int, rate: float, steps: int, rng: np.random.Generator) -> None:
        """In place, with momentum. `rate` is that for binary units."""
        count, done = rows.shape[0], 0
        batch = min(max(count // 50, 10), BATCH_ROWS)
        rate /= self._stiffness(as_dense(rows[sample(np.arange(count), 1000, rng)]), rng)
        velocities = [np.zeros_like(array) for array in self.arrays]
        for _ in range(epochs):
            for chosen in np.array_split(rng.permutation(count), -(-count // batch)):
                gradients = self.gradient(as_dense(rows[chosen]), steps, rng)
                for array, velocity, gradient in zip(self.arrays, velocities, gradients, strict=True):
                    gradient *= rate
                    velocity *= EARLY_MOMENTUM if done < EARLY_STEPS else MOMENTUM
                    velocity += gradient
                    array += velocity
                self.kernel[:] *= 1 - WEIGHT_COST * rate / (1 - MOMENTUM)
                done += 1

    def _stiffness(self, rows: np.ndarray, rng: np.random.Generator) -> float:
        """Units that do not saturate diverge unless the rate falls with the rows' largest second moment."""
        if {self.visible, self.hidden} <= set(BOUNDED):
            return 1.0
        moment = float(np.square(principal_axes(rows, 1, rng)[1]).max(initial=1.0))
        return moment**0.5 if self.visible == "poisson" else moment  # counts saturate only at a document's length
