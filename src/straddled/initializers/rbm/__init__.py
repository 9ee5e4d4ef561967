"""Greedy layer-wise pre-training: a stack of restricted Boltzmann machines, unrolled into an autoencoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from ...core.errors import StraddledError
from ...core.options import option
from ...core.seeds import sample
from ...core.spelling import spelled
from ...nn.activations import Activation
from ...nn.network import Architecture, Layer, Network
from ..contracts import require_autoencoder
from ..registry import register
from .machine import Machine
from .units import BOUNDED, Units, sample_of

UNITS: dict[str, Units] = {"sigmoid": "bernoulli", "tanh": "spin", "linear": "gaussian"}
SPREAD = 2.0  # of standardised rows, against the Gaussian units' noise of 1
BRIDGE_ROWS = 10_000
ATTEMPTS = 6
DREAM_STEPS = (1, 10, 100, 1000)


class Rung(NamedTuple):
    """A machine as two layers of a network."""

    up: Layer
    down: Layer


@register("rbm")
@dataclass(frozen=True)
class Rbm:
    """Stacked restricted Boltzmann machines, unrolled into an autoencoder (Hinton and Salakhutdinov 2006).

    Each layer's activation decides its units: Bernoulli for sigmoid, Gaussian for linear, and else rectified.
    """

    epochs: int = option(10, "Passes over the rows, for each machine.", at_least=1, at_most=10_000, search=(2, 30))
    rate: float = option(0.1, "The learning rate for binary units.", above=0, at_most=1, search=(0.02, 0.2), log=True)
    steps: int = option(1, "Steps of Gibbs sampling in contrastive divergence.", at_least=1, at_most=1000)

    def build(self, architecture: Architecture, rows: np.ndarray, rng: np.random.Generator) -> Network:
        return self.unrolled(architecture, rows, rng)

    def unrolled(
        self, architecture: Architecture, rows: Any, rng: np.random.Generator, counts: bool = False
    ) -> Network:
        """With `counts` the rows are sparse word counts, and the network's outputs are the logits of the words."""
        require_autoencoder("rbm", architecture)
        # Each half as its layers' widths and activations, from the data to the code.
        activations = (architecture.activations[-1], *architecture.activations)
        levels = list(zip(architecture.widths, activations, strict=True))
        inward = levels[: architecture.encoder_depth + 1]
        outward = levels[architecture.encoder_depth :][::-1]
        mirrored = inward == outward
        if architecture.tied and not mirrored:
            raise StraddledError(
                f"With {spelled('tied', True)}, rbm needs one code in the middle of the layers, "
                f"as in {spelled('layers', (64, 33, 64))}."
            )
        encoder = self._stack(inward, rows, rng, counts, architecture.tied)
        decoder = encoder if mirrored else self._stack(outward, rows, rng, counts, tied=False)
        ups = [rung.up for rung in encoder]
        downs = [rung.down for rung in reversed(decoder)]
        if not mirrored:
            downs[0] = _bridged(downs[0], encoder, decoder, sample(rows, BRIDGE_ROWS, rng))
        return Network((*ups, *downs))

    def dreams(self, network: Network, rows: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
        """Gibbs sampling in the top machine of an untrained network, from the rows, and passed down to the outputs."""
        depth = network.architecture.encoder_depth
        up, down = network.layers[depth - 1 : depth + 1]
        if up.kernel.shape != down.kernel.T.shape:  # the decoder has machines of its own
            return {}
        hidden = _hidden_units(up.activation)
        visible = _visible_units(down.activation)
        values = Network(network.layers[: depth - 1])(rows)
        found = {}
        for step in range(1, max(DREAM_STEPS) + 1):
            code = sample_of(hidden, values @ up.kernel + up.bias, rng)
            sums = code @ down.kernel + down.bias
            values = sample_of(visible, sums, rng) if visible in BOUNDED else down.activation(sums)
            if step in DREAM_STEPS:
                found[f"step {step:,}"] = network.decode(code)
        return found

    def _stack(
        self, levels: Sequence[tuple[int, Activation]], rows: Any, rng: np.random.Generator, counts: bool, tied: bool
    ) -> list[Rung]:
        rungs: list[Rung] = []
        for (_, below), (width, above) in pairwise(levels):
            visible = "poisson" if counts and not rungs else _visible_units(below)
            if visible == "gaussian":
                centre = rows.mean(axis=0)
                size = 1.0 if tied else _common_size(rows)  # tied kernels cannot undo a size
                shown = (rows - centre) / size
            else:
                centre = np.zeros(rows.shape[1], np.float32)
                size = 1.0
                shown = rows
            machine = self._trained(visible, _hidden_units(above), shown, width, rng)
            kernel, visible_bias, hidden_bias = machine.arrays
            up = Layer.of(kernel / size, hidden_bias - centre @ kernel / size, above)
            down = Layer.of(kernel.T * size, visible_bias * size + centre, below)
            rungs.append(Rung(up, down))
            rows = up(rows)
        return rungs

    def _trained(self, visible: Units, hidden: Units, rows: Any, width: int, rng: np.random.Generator) -> Machine:
        """A few far rows can throw units that do not saturate. The machine then starts again, more slowly."""
        for attempt in range(ATTEMPTS):
            machine = Machine.untrained(visible, hidden, rows, width, rng)
            with np.errstate(all="ignore"):
                machine.train(rows, self.epochs, self.rate / 3**attempt, self.steps, rng)
                if machine.is_sound(rows):
                    return machine
        raise StraddledError("rbm's machines diverge on these rows. Scale them, or try rbm:rate=0.0001.")


def _visible_units(activation: Activation) -> Units:
    return UNITS.get(activation.name, "gaussian")


def _hidden_units(activation: Activation) -> Units:
    return UNITS.get(activation.name, "rectified")


def _common_size(rows: np.ndarray) -> float:
    """One divisor for all columns, so that each weighs as it does in the loss."""
    deviation = float(rows.var(axis=0).mean() ** 0.5)
    return deviation / SPREAD if deviation else 1.0


def _codes(stack: list[Rung], rows: np.ndarray) -> np.ndarray:
    encoder = Network(tuple(rung.up for rung in stack))
    return encoder(rows).astype(float)


def _bridged(first: Layer, encoder: list[Rung], decoder: list[Rung], rows: np.ndarray) -> Layer:
    """A decoder that does not mirror the encoder has a code of its own, which least squares reads off the other."""
    given = _codes(encoder, rows)
    wanted = _codes(decoder, rows)
    bridge, *_ = np.linalg.lstsq(given - given.mean(axis=0), wanted, rcond=0.01)
    shift = wanted.mean(axis=0) - given.mean(axis=0) @ bridge
    return Layer.of(bridge @ first.kernel, shift @ first.kernel + first.bias, first.activation)
