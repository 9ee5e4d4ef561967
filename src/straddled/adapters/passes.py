"""One probed pass through a model. The frameworks' adapters only hand each call of a layer to `Pass.visit`."""

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..nn.probing import Call, Probe, Trace


class Finished(BaseException):
    """Ends a pass early. It is no Exception, so that neither a framework nor a model catches it."""


class Visit(NamedTuple):
    """One call of a layer, about to happen."""

    inputs: Any
    compute: Callable[[], Any]  # the layer's outputs, before any activation of its own
    describe: Callable[[tuple[int, ...], tuple[int, ...]], Call]  # given one example's input and output shapes
    to_array: Callable[[Any], np.ndarray]
    to_tensor: Callable[[np.ndarray], Any]


class Pass:
    def __init__(self, probe: Probe) -> None:
        self.probe = probe
        self.place = -1
        self.last = max([*probe.inputs_of, *probe.outputs_of], default=-1)
        self.inputs: dict[int, np.ndarray] = {}
        self.outputs: dict[int, np.ndarray] = {}

    def run(self, forward: Callable[[], np.ndarray]) -> Trace:
        try:
            reconstruction = forward()
        except Finished:
            return Trace(self.inputs, self.outputs, np.empty((0, 0), np.float32))
        return Trace(self.inputs, self.outputs, reconstruction.reshape(len(reconstruction), -1))

    def visit(self, visit: Visit) -> Any:
        """The outputs with which the pass goes on."""
        self.place += 1
        probe = self.probe
        is_last = self.place == self.last and not probe.to_end
        if self.place in probe.inputs_of:
            self.inputs[self.place] = visit.to_array(visit.inputs)
        if is_last and self.place not in probe.outputs_of:
            raise Finished

        if self.place in probe.replace:
            outputs = visit.to_tensor(probe.replace[self.place])
        elif self.place in probe.skip:
            outputs = visit.inputs
        else:
            outputs = visit.compute()
        if self.place in probe.outputs_of:
            self.outputs[self.place] = visit.to_array(outputs)
        if is_last:
            raise Finished
        return outputs


class FirstPass(Pass):
    """Lists the calls."""

    def __init__(self, examples: int) -> None:
        super().__init__(Probe())
        self.examples = examples
        self.found: list[Call] = []

    def visit(self, visit: Visit) -> Any:
        outputs = visit.compute()
        input_shape = visit.to_array(visit.inputs).shape
        output_shape = input_shape if isinstance(outputs, tuple | list) else visit.to_array(outputs).shape
        call = visit.describe(input_shape[1:], output_shape[1:])
        has_examples_first = len(input_shape) > 1 and input_shape[0] == self.examples
        self.found.append(call if has_examples_first else Call("opaque", ()))
        return outputs

    @property
    def calls(self) -> list[Call]:
        """A kernel may serve twice, the second time the other way round. One in a loop is beyond any rule."""
        uses = Counter(id(call.kernel.variable) for call in self.found if call.kernel)
        firsts: dict[int, Call] = {}
        looping = set()
        for call in self.found:
            if call.kernel:
                key = id(call.kernel.variable)
                first = firsts.setdefault(key, call)
                if uses[key] > 2 or (first is not call and not _mirrors(call, first)):
                    looping.add(key)
        calls = []
        for call in self.found:
            key = id(call.kernel.variable) if call.kernel else 0
            if key in looping or (call.kind == "linear" and not (call.kernel and call.kernel.trainable)):
                calls.append(Call("opaque", call.input_shape, call.output_shape))
            else:
                calls.append(replace(call, mirrored=firsts.get(key, call) is not call))
        return calls


def _mirrors(call: Call, first: Call) -> bool:
    if not (call.kind == "linear" and call.kernel and first.kernel):
        return False
    return np.array_equal(call.kernel.read(), first.kernel.read().swapaxes(-1, -2))
