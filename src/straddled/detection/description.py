"""What a model says of itself, to someone who is to call it."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .model import Model


@dataclass(frozen=True)
class Description:
    """A model in plain words, as the registry shows it.

    Attributes:
        sentences: What it is for, and what a call must give it.
        columns: The names of its columns, by role.
        outputs: What each of its outputs means, by name.
    """

    sentences: list[str]
    columns: dict[str, list[str]]
    outputs: dict[str, str]


def describe(model: "Model") -> Description:
    architecture = model.network.architecture
    layers = "-".join(map(str, architecture.widths))
    sentences = [
        f"Finds unusual rows in a table, with an autoencoder of {layers} units.",
        "Give it rows with the columns below, in their own units; blanks are allowed.",
    ]
    columns: dict[str, list[str]] = {}
    for name, role in model.roles.items():
        columns.setdefault(role, []).append(name)
    outputs = {
        "is_anomaly": f"Whether the score is above {model.threshold():.3g}, as for {100 * (1 - model.quantile):.3g}% "
        "of normal rows",
        "score": "How unusual the row is; higher is more so",
        "worst_column": "The column most to blame",
        "error": "The reconstruction error: the RMSE of the scaled values",
        "blanks": "How many of the columns the row lacks",
        "code_0, ...": f"The row's place in the latent space, which is {architecture.code_width} wide",
    }
    return Description(sentences, columns, outputs)
