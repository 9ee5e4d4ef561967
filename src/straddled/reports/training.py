"""The tables and figures that one training leaves."""

from pathlib import Path

from ..comparison.result import TrainingResult
from . import figures, scores
from .comparison import write_samples, write_tables


def write_training(result: TrainingResult, folder: Path) -> None:
    summary = result.summary
    write_tables(summary, folder)
    figures.loss_curve(summary, folder / "curves.png", result.data.name)
    write_samples(result.run, summary.entries[0].name, result.split, result.data, folder)
    assessment = result.assessment
    labels = result.split.labels
    if assessment and labels is not None:
        label_name = str((result.data.validation or result.data).label_name)
        scores.score_histogram(assessment.score, labels, label_name, result.model.threshold(), folder / "scores.png")
        codes = {"latent space of the validation rows": assessment.codes}
        scores.latent_space(codes, labels, label_name, folder / "latent.png")
