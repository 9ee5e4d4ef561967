"""A model's card: what it is for, its data, its quality, how to call it, and what it answers."""

import json
import shlex
import textwrap
from pathlib import Path

import pandas as pd
from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.models import Model as ModelFile

from ..core.errors import listing
from ..detection.description import Description
from . import markdown
from .loading import is_framework_model, is_index, load
from .pages import run_page
from .runs import SETTING, training_data
from .tags import ORIGIN_TAG

QUALITY = "model_"  # before a model's own metrics, as its run's may be means over several models
MEASURES = {
    "loss": "Loss of this model",
    "baseline_pca_loss": "Loss of plain PCA, with a code as wide",
    "baseline_mean_loss": "Loss of predicting the means",
    "accuracy": "Accuracy",
    "auroc": "AUROC, where chance has 0.5",
    "average_precision": "Average precision",
}
LONGEST_COLUMNS = 500  # characters, for each role
SERVE = "mlflow models serve -m {uri} \\\n  --env-manager local --port 5001"
POST = "curl http://127.0.0.1:5001/invocations \\\n  -H 'Content-Type: {kind}' --data-binary {body}"


def card(client: MlflowClient, run_id: str, folder: Path, uri: str) -> list[str]:
    """Paragraphs of Markdown about the model that this run saved in `folder`, to be called as `uri`."""
    run = client.get_run(run_id)
    training = client.get_run(run.data.tags[ORIGIN_TAG]) if ORIGIN_TAG in run.data.tags else run
    explain = _index if is_index(folder) else _network if is_framework_model(folder) else _detector
    description, calls = explain(folder, uri)
    columns = [
        f"- {role}: {markdown.text(textwrap.shorten(listing(names, 20), LONGEST_COLUMNS))}"
        for role, names in description.columns.items()
    ]
    outputs = pd.DataFrame(description.outputs.items(), columns=["output", "meaning"])
    return [
        markdown.text(" ".join(description.sentences)),
        _about_training(training),
        *_section("Quality", _quality(training)),
        *_section("Calling it", "\n\n".join(f"{way}:\n\n{markdown.code(*lines)}" for way, lines in calls.items())),
        *_section("Outputs", markdown.table(outputs)),
        *_section("Columns", "\n".join(columns)),
    ]


def _section(heading: str, body: str) -> list[str]:
    return [f"#### {heading}", body] if body else []


def _about_training(run: Run) -> str:
    source = markdown.link(run.info.run_name, run_page(run.info.experiment_id, run.info.run_id))
    data = training_data(run)
    if not data:
        return f"It comes from the run {source}."
    rows = json.loads(data.profile)["num_rows"]
    start = run.data.params.get(f"{SETTING}initializer")
    words = f"Made from {data.name} ({rows:,} rows, digest {data.digest})" + (
        f", starting from {start}" if start else ""
    )
    return f"{markdown.text(words)}, in the run {source}."


def _quality(run: Run) -> str:
    metrics = run.data.metrics
    rows = [(title, f"{metrics[QUALITY + key]:.4g}") for key, title in MEASURES.items() if QUALITY + key in metrics]
    return markdown.table(pd.DataFrame(rows, columns=["on validation rows", "value"])) if rows else ""


def _detector(folder: Path, uri: str) -> tuple[Description, dict[str, list[str]]]:
    calls = {
        "In a terminal": [f"straddled predict {shlex.quote(uri)} rows.csv --out scores.csv"],
        "In Python": [f"straddled.load({uri!r}).predict(frame)"],
        "Over HTTP": _served(uri, "text/csv", "@rows.csv"),
    }
    return load(folder).describe(), calls


def _index(folder: Path, uri: str) -> tuple[Description, dict[str, list[str]]]:
    bits = ModelFile.load(folder).metadata["bits"]
    outputs = {
        "code": f"The text's code of {bits} bits",
        "ids": "The nearest documents, nearest first",
        "distances": "In how many bits each differs from the text",
    }
    calls = {
        "In Python": [f"straddled.load_index({uri!r}).search('any words')"],
        "Over HTTP": _served(uri, "application/json", """'{"inputs": {"text": ["any words"]}}'"""),
    }
    return Description(["Finds the documents that are most like a text."], {"text": ["text"]}, outputs), calls


def _network(folder: Path, uri: str) -> tuple[Description, dict[str, list[str]]]:
    saved = ModelFile.load(folder)
    takes, gives = (schema.inputs[0].shape[1:] for schema in (saved.signature.inputs, saved.signature.outputs))
    classes = saved.metadata.get("classes")
    meaning = f"A value for each class: {listing(classes, 20)}" if classes else "The network's output for each example"
    sentences = [
        "A trained PyTorch or Keras network, with its scaling inside and no anomaly score.",
        f"Give it a batch of examples of the shape {takes}, in their own units.",
    ]
    calls = {
        "In Python": [f"mlflow.pyfunc.load_model({uri!r}).predict(examples)"],
        'Over HTTP, with {"inputs": examples} in a file': _served(uri, "application/json", "@examples.json"),
    }
    return Description(sentences, {}, {f"of the shape {gives}": meaning}), calls


def _served(uri: str, kind: str, body: str) -> list[str]:
    return [SERVE.format(uri=shlex.quote(uri)), POST.format(kind=kind, body=body)]
