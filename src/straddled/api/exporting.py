"""`straddled.export`."""

from typing import TYPE_CHECKING, Any, Literal

from ..adapters.exports import exporter
from ..core.errors import StraddledError, require_extra, unknown

if TYPE_CHECKING:
    from ..detection.model import Model

FRAMEWORKS = ("torch", "keras", "onnx")


def export(model: "Model", framework: Literal["torch", "keras", "onnx"]) -> Any:
    """Turn a trained model into a framework's own.

    Args:
        model: What `train` or `load` gave, for a dense autoencoder trained without `time`.
        framework: `"torch"`, `"keras"` or `"onnx"`.

    Returns:
        A `torch.nn.Module` or a Keras model, from rows to reconstructions in their own units. It takes no blanks.
        Or an `onnx.ModelProto`, from `rows` of float64 to their `score`, `is_anomaly`, `reconstruction` and `code`.
        A row with a blank gets NaN from it, and is not flagged.
        In each, a boolean is 0 or 1, and a category is one-hot: `model.features(frame)` gives a table in that form.

    Example:
        ::

            model = straddled.load("results/model")
            encoder = straddled.export(model, "torch")[:2]
            onnx.save(straddled.export(model, "onnx"), "pump.onnx")
    """
    if framework not in FRAMEWORKS:
        raise unknown("framework", framework, FRAMEWORKS)
    _check_exportable(model)
    require_extra(framework)
    if framework == "onnx":
        from ..detection.onnx import to_onnx

        return to_onnx(model)
    return exporter(framework).export(model.network, model.scaler)


def _check_exportable(model: Any) -> None:
    from ..detection.model import Model  # it needs pandas, which `import straddled` does without

    if not isinstance(model, Model):
        raise StraddledError(
            f"export takes a dense autoencoder, as train(...).model or load(...) gives it; got {type(model).__name__}. "
            "A model of another architecture is already PyTorch's or Keras's: export its .model with their own tools."
        )
    if type(model) is not Model:
        raise StraddledError(
            "A model trained with time= cannot be exported, as it judges each row with the rows before it. "
            "Serve it with `mlflow models serve`, or train without time= to export a model of single rows."
        )
