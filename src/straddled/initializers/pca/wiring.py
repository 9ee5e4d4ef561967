"""How a model's layers are joined, found by probing it. No graph is read.

Every linear layer's output is replaced by a constant. One of them is then varied, and whichever inputs change are
what that layer feeds. How they change is the activation in between.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...nn.probing import Probe, ProbedModel
from .curves import LEVELS, STRAIGHT, Curve

PASSING = ("norm", "dropout")  # these are skipped while probing
REPEATS = 16  # of one example, to tell sampling noise from a signal
NOISE_MARGIN = 7  # in deviations, so that among thousands of noisy cells none passes for a signal
LATENT_NOISE = 0.2  # a VAE's first standard deviation, beside means of unit variance
LOG_VARIANCES = np.array([-10, -5, -4, -3.2, -2.4, -1.6, -1, 0, 0.2, 0.5], np.float32)  # or whatever its head gives


@dataclass(frozen=True, eq=False)
class Link:
    """From a linear layer to a later call, or to the reconstruction, with no linear layer in between."""

    source: int
    target: int
    curve: Curve
    cells: np.ndarray  # which of the target's inputs it reaches


@dataclass(frozen=True, eq=False)
class VarianceHead:
    """The units that set the size of a VAE's sampling noise."""

    place: int
    units: np.ndarray  # a mask over the layer's width
    value: float  # at which the noise is LATENT_NOISE
    quiet: float  # at which there is none


class Wiring:
    def __init__(self, model: ProbedModel, example: np.ndarray) -> None:
        self.model = model
        self.calls = model.calls
        self.example = example
        self.output = len(self.calls)  # stands for the reconstruction, as a link's target
        self.linear = [place for place, call in enumerate(self.calls) if call.kind == "linear"]
        self.variance_head: VarianceHead | None = None
        self.variance_head = self._sampled_variance_head()
        resting = self._observe({}, REPEATS)
        self.noise = {place: float(values.std(axis=0).max(initial=0)) for place, values in resting.items()}
        self.links = [link for place in self.linear for link in self._links_from(place)]
        self.variance_head = self.variance_head or self._unused_variance_head()

    def next_layers(self, place: int) -> list[Link]:
        """Where its outputs go, norms and dropouts aside."""
        return [link for link in self.links if link.source == place and self._kind(link.target) not in PASSING]

    def sources(self, place: int) -> list[Link]:
        return [link for link in self.links if link.target == place]

    def curve(self, place: int) -> Curve:
        links = self.next_layers(place)
        return links[0].curve if links else STRAIGHT

    def dropout(self, place: int) -> float:
        """The share of its units that are dropped before the next layer sees them."""
        following = min([link.target for link in self.next_layers(place)], default=0)
        between = [link.target for link in self.links if link.source == place and link.target < following]
        return max([self.calls[target].rate for target in between], default=0.0)

    def norm_of(self, place: int) -> int | None:
        """The norm that takes its outputs just as they are, if there is one."""
        for link in self.links:
            if link.source == place and self._kind(link.target) == "norm" and len(self.sources(link.target)) == 1:
                same_width = self.calls[link.target].width == self.calls[place].width
                return link.target if same_width and np.allclose(link.curve.values, LEVELS, atol=0.01) else None
        return None

    def added_to(self, place: int) -> int | None:
        """For the end of a residual branch, the earlier layer to whose signal it is added."""
        for link in self.next_layers(place)[:1]:
            for other in self.sources(link.target):
                if other.source < place and (other.cells & link.cells).any():
                    return other.source
        return None

    @cached_property
    def heads(self) -> list[int]:
        """The layers that give the reconstruction: the last, and any that give other parts of it."""
        links = self.sources(self.output)
        if not links or any(call.kind == "opaque" for call in self.calls[links[-1].source :]):
            return []
        heads = [links[-1]]
        for link in links[:-1]:
            if not any((link.cells & head.cells).any() for head in heads):
                heads.append(link)
        return [link.source for link in heads]

    @property
    def output_curve(self) -> Curve | None:
        return self.sources(self.output)[-1].curve if self.heads else None

    def mirror_of(self, place: int) -> int | None:
        """The other layer that uses its kernel, if weights are tied."""
        variables = {other: self.calls[other].weights[0].variable for other in self.linear}
        return next((other for other in variables if other != place and variables[other] is variables[place]), None)

    def is_latent_mean(self, place: int) -> bool:
        """Whether it gives the mean around which a VAE samples."""
        head = self.variance_head
        if not head or self.curve(place).shape != "straight":
            return False
        if not head.units.all():
            return place == head.place
        return abs(place - head.place) == 1 and self.calls[place].output_shape == self.calls[head.place].output_shape

    @cached_property
    def latent_size(self) -> int:
        """The fewest values that any layer on the way to the reconstruction takes."""
        sizes = [math.prod(call.input_shape) for call in self.calls if call.kind in ("linear", "opaque")]
        return min([self.example.size, *filter(lambda size: size > 1, sizes)])

    def cells_reached(self, source: int, target: int) -> np.ndarray:
        """For each of the target's inputs, which of the source's outputs it comes from; -1 for none.

        Each example of the probe spells one binary digit of every output's number. That sees through any reshaping,
        cropping or activation.
        """
        shape = self.calls[source].output_shape
        numbers = np.arange(math.prod(shape))
        digits = (numbers >> np.arange(len(numbers).bit_length())[:, None]) & 1
        spelling = np.vstack([np.zeros_like(numbers), np.ones_like(numbers), digits]).astype(np.float32)
        zero, one, *seen = self._observe({source: spelling.reshape(-1, *shape)}, len(spelling))[target]
        is_set = np.abs(seen - one) < np.abs(seen - zero)
        found = (is_set << np.arange(len(seen))[:, None]).sum(axis=0)
        return np.where((np.abs(one - zero) > 1e-4) & (found < len(numbers)), found, -1)

    def _kind(self, place: int) -> str:
        return "output" if place == self.output else self.calls[place].kind

    def _observe(self, varied: Mapping[int, np.ndarray], count: int, rest: float = 0.0) -> dict[int, np.ndarray]:
        """Every call's inputs, flat, while the linear layers give `varied`, or else `rest`."""
        replaced = {}
        for place in self.linear:
            outputs = np.broadcast_to(varied.get(place, np.float32(rest)), (count, *self.calls[place].output_shape))
            head = self.variance_head
            replaced[place] = np.where(head.units, head.quiet, outputs) if head and head.place == place else outputs
        skipped = [place for place, call in enumerate(self.calls) if call.kind in PASSING]
        watched = [place for place, call in enumerate(self.calls) if call.input_shape]
        trace = self.model.run(self.example.repeat(count, axis=0), Probe(watched, replace=replaced, skip=skipped))
        seen = trace.inputs | {self.output: trace.reconstruction}
        return {place: np.nan_to_num(values.reshape(count, -1)) for place, values in seen.items()}

    def _by_example(self, place: int, values: np.ndarray) -> np.ndarray:
        """One value for all of each example's outputs."""
        return values.reshape(-1, *[1] * len(self.calls[place].output_shape))

    def _links_from(self, source: int, units: np.ndarray | bool = True) -> list[Link]:
        links = []
        levels = np.where(units, self._by_example(source, LEVELS), np.float32(0))
        for target, values in self._observe({source: levels}, len(LEVELS)).items():
            if target > source:
                cells = np.abs(values[-1] - values[0]) > 1e-4 + NOISE_MARGIN * self.noise[target]
                if cells.any():
                    links.append(Link(source, target, Curve(values[:, cells].mean(axis=1)), cells))
        return links

    def _sampled_variance_head(self) -> VarianceHead | None:
        """Where one example gives different inputs each time, the units that can make that stop."""
        spread = {place: values.std(axis=0).mean() for place, values in self._observe({}, REPEATS, 1.0).items()}
        noisy = [place for place in self.linear[1:] if spread[place] > 0.1]
        if not noisy:
            return None
        earlier = [place for place in self.linear if place < noisy[0]]
        for place in earlier[:-4:-1]:
            tried = self._by_example(place, LOG_VARIANCES.repeat(REPEATS))
            for units in [*_halves(self.calls[place].width), np.ones(self.calls[place].width, bool)]:
                seen = self._repeatedly(place, np.where(units, tried, np.float32(1)), noisy[0])
                noise = seen.std(axis=1).mean(axis=1)
                shift = abs(seen[noise.argmax()].mean() - seen[noise.argmin()].mean())  # as random masks would give
                if noise.min() < 0.05 * spread[noisy[0]] and shift < 0.8 * noise.max():
                    value = LOG_VARIANCES[np.abs(noise - LATENT_NOISE).argmin()]
                    return VarianceHead(place, units, float(value), float(LOG_VARIANCES[noise.argmin()]))
        return None

    def _repeatedly(self, place: int, outputs: np.ndarray, target: int) -> np.ndarray:
        batches = outputs.reshape(len(LOG_VARIANCES), REPEATS, *outputs.shape[1:])
        return np.array([self._observe({place: batch}, REPEATS, 1.0)[target] for batch in batches])

    def _unused_variance_head(self) -> VarianceHead | None:
        """If the model leaves the sampling to its training loop: the twin of the latent layer, or its second half."""
        usual = 2 * math.log(LATENT_NOISE)
        for place in self.linear:
            call = self.calls[place]
            links = self.next_layers(place)
            if not links:
                twins = [twin for twin in self.linear if abs(twin - place) == 1 and twin not in self.heads]
                twins = [twin for twin in twins if self.next_layers(twin)]
                if any(self.calls[twin].output_shape == call.output_shape for twin in twins):
                    return VarianceHead(place, np.ones(call.width, bool), usual, usual)
            elif not call.grid and call.width == 2 * links[0].cells.sum():
                second_half = _halves(call.width)[0]
                if not self._links_from(place, second_half):
                    return VarianceHead(place, second_half, usual, usual)
        return None


def _halves(width: int) -> list[np.ndarray]:
    """The second, and the first."""
    second = np.arange(width) >= width // 2
    return [second, ~second] if width % 2 == 0 else []
