"""The files and words that one training leaves."""

from pathlib import Path

from ..comparison.summary import Summary
from ..data.dataset import Dataset
from ..data.splits import Split
from ..detection.labels import anomaly_class, commonest, detection, label_text
from ..detection.model import Model
from . import figures, scores
from .comparison import write_samples, write_tables
from .tables import in_words


def write_training(
    summary: Summary, model: Model | None, split: Split, data: Dataset, folder: Path
) -> tuple[dict[str, float], list[str]]:
    """Write the tables and figures. Returns the model's measures, and what to tell the user."""
    figures.loss_curves(summary, folder / "curves.png", data.name)
    if model is None:  # a framework's own, which has no anomaly score
        write_tables(summary, folder)
        return {}, [in_words(summary, explained=False)]
    result, name = summary.entries[0].results[0], summary.entries[0].name
    write_samples(result, name, split, data, folder)
    widths = "-".join(map(str, model.network.architecture.widths))
    mean, pca = summary.baselines.values()
    measures = {"threshold": model.threshold(), "kept_epoch": result.kept_epoch}
    lines = [
        f"Trained {widths} from {name} for {len(result.history) - 1} epochs, and kept epoch {result.kept_epoch}.",
        f"Validation loss: {result.kept.val_loss:.4g} (PCA of the same width: {pca:.4g}; column means: {mean:.4g}).",
        *(["The network does not beat PCA."] if result.kept.val_loss >= pca else []),
        f"Scores above {model.threshold():.3g} are flagged, as are {100 * (1 - model.quantile):.3g}% of held-out rows.",
    ]
    if split.labels is not None:
        found, label = model.assess_scaled(split.validation), str(data.label_name)
        anomaly = anomaly_class((data.validation or data).labels, commonest(data.labels))
        if measured := detection(found.score, split.labels, anomaly):
            measures |= measured
            lines.append(
                f"For {label} = {label_text(anomaly)}: AUROC {measured['auroc']:.4f} and average "
                f"precision {measured['average_precision']:.4f}, on {len(split.labels):,} validation rows."
            )
        else:
            lines.append(f"No AUROC: that takes two values of {label} in the validation rows, one plainly normal.")
        scores.score_histogram(found.score, split.labels, label, model.threshold(), folder / "scores.png")
        scores.latent_space({"codes of the validation rows": found.codes}, split.labels, label, folder / "latent.png")
    for key, value in measures.items():
        summary.table.loc[0, key] = value
    write_tables(summary, folder)
    return measures, lines
