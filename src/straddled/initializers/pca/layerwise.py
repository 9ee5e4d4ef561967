"""Start any model layer by layer, in the order in which they run, each fitted to the inputs that it really gets."""

import numpy as np

from ...nn.probing import Call, Examples, Notes
from ...nn.shapes import KernelShape
from .canvas import Canvases
from .head import fit_head
from .hidden import HiddenLayer
from .norms import before_norm, measure_statistics, restore_sums
from .regression import Features
from .sampling import FEWEST_EXAMPLES, Sampler
from .scales import STRAIGHT_REACH, balanced_deviation
from .tied import fit_mirror, fit_tied
from .units import Units
from .wiring import Wiring

RESIDUAL_SIZE = 0.1  # of a residual branch, beside the signal to which it is added
SIDE_SIZE = 0.5  # the largest deviation of a layer that does not lead to the reconstruction


def fit_layers(wiring: Wiring, examples: Examples, ridge: float, steps: int, rng: np.random.Generator) -> Notes:
    # Its ridge is on all the units, and not on hinges alone as in a dense chain, so it is lighter.
    layerwise = _Layerwise(wiring, examples, ridge / 3, steps, rng)
    notes: Notes = {}
    for place, call in enumerate(wiring.calls):
        if call.kind == "linear":
            notes |= layerwise.fit_linear(place)
        elif call.kind == "norm":
            notes |= layerwise.fit_norm(place)
    return notes


class _Layerwise:
    def __init__(self, wiring: Wiring, examples: Examples, ridge: float, steps: int, rng: np.random.Generator) -> None:
        self.wiring = wiring
        self.ridge = ridge
        self.steps = steps
        self.rng = rng
        self.sampler = Sampler(wiring.model, examples)
        self.canvases = Canvases(wiring, examples)
        self.data_deviation = float(examples.targets[:FEWEST_EXAMPLES].std())
        self.awaiting_norm: dict[int, Features] = {}  # by a norm's place, the sums that it should give
        self.deviations: dict[int, float] = {}  # of each hidden layer's sums

    def fit_linear(self, place: int) -> Notes:
        wiring = self.wiring
        call = wiring.calls[place]
        variance_head = wiring.variance_head
        mirror = wiring.mirror_of(place)
        hidden = HiddenLayer(wiring, self.sampler, self.canvases, place, self.rng)
        if variance_head and variance_head.place == place and variance_head.units.all():
            constant = np.full(call.width, variance_head.value)
            return call.write(np.zeros((call.fan_in, call.width)), constant, "a small, constant variance")
        if mirror is not None and call.mirrored:
            return fit_mirror(wiring, self.sampler, place, mirror)
        if call.window.groups > 1:
            return self._pass_on(call)
        if mirror is not None:
            return fit_tied(wiring, place, mirror, hidden.sample()[0], self.rng)
        if place in wiring.heads:
            return fit_head(wiring, self.sampler, self.canvases, place, self.ridge, self.steps, self.rng)
        if not wiring.next_layers(place):
            return self._keep_small(place)
        return self._fit_hidden(hidden)

    def fit_norm(self, place: int) -> Notes:
        notes = measure_statistics(self.sampler, place)
        if place in self.awaiting_norm:
            notes |= restore_sums(self.sampler, place, self.awaiting_norm.pop(place))
        return notes

    def _fit_hidden(self, hidden: HiddenLayer) -> Notes:
        place = hidden.place
        call = self.wiring.calls[place]
        variance_head = self.wiring.variance_head
        inputs, targets = hidden.sample()
        if variance_head and variance_head.place == place:  # half of its units are the means, and half the variances
            is_mean = ~variance_head.units
            sums, units = hidden.sums(inputs, targets, int(is_mean.sum()), self.ridge)
            sums = sums.mixed(np.eye(call.width)[is_mean], np.where(is_mean, 0, variance_head.value))
        else:
            sums, units = hidden.sums(inputs, targets, call.width, self.ridge)
            sums = sums.scaled(self._gain(place, inputs, units))
        self.deviations[place] = float(sums.values.std())

        note = units.note if self.wiring.added_to(place) is None else "small, as the end of a residual branch"
        norm = self.wiring.norm_of(place)
        if norm is None:
            return call.write(sums.reader, sums.shift, note)
        self.awaiting_norm[norm] = sums
        return call.write(*before_norm(sums, self.wiring.calls[norm]), note)

    def _gain(self, place: int, inputs: np.ndarray, units: Units) -> float:
        wiring = self.wiring
        curve = wiring.curve(place)
        stream = wiring.added_to(place)
        if stream is not None and stream in self.deviations:
            return RESIDUAL_SIZE * self.deviations[stream] / units.deviation
        if curve.shape == "saturating":
            return STRAIGHT_REACH / curve.steepness
        if wiring.is_latent_mean(place):
            return 1.0
        if wiring.norm_of(place) is not None:
            return 1 / units.deviation
        return balanced_deviation(wiring, place, inputs, self.data_deviation) / units.deviation

    def _keep_small(self, place: int) -> Notes:
        """Such a layer keeps its own weights, at a size that suits its new inputs."""
        kernel = self.wiring.calls[place].weights[0]
        deviation = float(self.sampler.outputs(place).std())
        if deviation <= SIDE_SIZE:
            return {}
        kernel.write(kernel.read() * SIDE_SIZE / deviation)
        return {kernel: "its own, made smaller"}

    def _pass_on(self, call: Call) -> Notes:
        """A grouped convolution sees too little to choose components."""
        groups = call.window.groups
        shape = KernelShape(call.input_shape[-1] // groups, call.width // groups, call.window.sizes)
        identity = np.tile(shape.at_centre(np.eye(shape.inputs, shape.outputs)), groups)
        noise = self.rng.normal(0, 0.03 / shape.fan_in**0.5, identity.shape)
        return call.write(identity + noise, np.zeros(call.width), "passes each channel on")
