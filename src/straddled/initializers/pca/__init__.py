"""The paper starts a network as a linear model. This starts it as the best linear model of the data, and then some.

A plain chain of dense layers is built whole, in dense.py. Any other model is probed (wiring.py), fitted layer by layer
(layerwise.py), and then refined as a whole (refine.py).
"""

from contextlib import suppress

import numpy as np

from ...core.errors import StraddledError
from ...core.options import option
from ...nn.network import Architecture, Network
from ...nn.probing import Examples, Notes, ProbedModel
from ..chains import set_chain
from ..contracts import Fit
from ..registry import register
from .curves import Curve
from .dense import build_dense
from .layerwise import fit_layers
from .readout import out_of_reach
from .refine import JUDGING_EXAMPLES, is_narrow, refined
from .wiring import Wiring


@register("pca")
class Pca:
    """Carries the principal components through every layer, and fits the output to the data.

    Spare units become hinges, so that none is dead. Earlier work on PCA starts: Seuret et al. 2017.
    """

    ridge: float = option(0.003, "Shrinks the hinges' output weights.", above=0, search=(1e-4, 0.1), log=True)
    steps: int = option(10, "Conjugate-gradient steps that fit the output layer.", at_least=1, search=(2, 20))

    def build(self, architecture: Architecture, rows: np.ndarray, rng: np.random.Generator) -> Network:
        return build_dense(architecture, rows, self.ridge, self.steps, rng)

    def fit_model(self, model: ProbedModel, examples: Examples, rng: np.random.Generator) -> Fit:
        wiring = Wiring(model, examples.inputs[:1])
        output = wiring.output_curve
        warnings = _warnings_on_reach(output, examples.targets) if output else ()
        notes = {} if warnings else self._as_chain(wiring, examples, rng)
        if not notes:
            notes = fit_layers(wiring, examples, self.ridge, self.steps, rng)
            notes = refined(wiring, examples, notes)
        elif is_narrow(examples):
            notes = refined(wiring, examples, notes)
        return Fit(notes, wiring.latent_size, bool(output and output.shape == "straight"), warnings)

    def _as_chain(self, wiring: Wiring, examples: Examples, rng: np.random.Generator) -> Notes:
        """Nothing, unless the model is a plain chain that should give back just what it takes."""
        is_plain = all(call.kind == "linear" and call.bias and not call.grid for call in wiring.calls)
        if not is_plain or len(wiring.calls) < 2 or wiring.variance_head or examples.denoises:
            return {}
        with suppress(StraddledError):  # it is no such chain after all
            return set_chain(
                wiring.model, "pca", examples.inputs, lambda chain: self.build(chain, examples.targets, rng)
            )
        return {}


def _warnings_on_reach(output: Curve, targets: np.ndarray) -> tuple[str, ...]:
    """Some well-known models cannot reach all of their data. One that could not even beat the mean is refused."""
    problem = output.name and out_of_reach(output.name, *output.limits, targets)
    if not problem:
        return ()
    some = targets[:JUDGING_EXAMPLES]
    if np.square(some - some.clip(*output.limits)).mean() > some.var(axis=0).mean():
        raise StraddledError(problem)
    return (problem,)
