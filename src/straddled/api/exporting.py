"""`straddled.export`."""

from typing import TYPE_CHECKING, Any, Literal

from ..adapters.exports import exporter
from ..core.errors import require_extra, unknown

if TYPE_CHECKING:
    from ..detection.model import Model

FRAMEWORKS = ("torch", "keras")


def export(model: "Model", framework: Literal["torch", "keras"]) -> Any:
    """Turn a trained model into a framework's own.

    Args:
        model: What `train` or `load` gave.
        framework: `"torch"` or `"keras"`.

    Returns:
        A `torch.nn.Module` or a Keras model, from rows to reconstructions in their own units. It takes no blanks.
        A boolean is 0 or 1, and a category is one-hot: `model.features(frame)` gives a table in that form.

    Example:
        ::

            module = straddled.export(straddled.load("results/model"), "torch")
            encoder = module[:2]
    """
    if framework not in FRAMEWORKS:
        raise unknown("framework", framework, FRAMEWORKS)
    require_extra(framework)
    return exporter(framework).export(model.network, model.scaler)
