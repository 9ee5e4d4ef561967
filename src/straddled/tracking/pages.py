"""Addresses within MLflow's UI, and the experiment's own page."""

import json
import time
from contextlib import suppress
from urllib.parse import quote, urlencode

from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from . import markdown
from .tags import KIND_TAG, NOTE_TAG, PARENT_TAG

EXPERIMENT_KIND_TAG = "mlflow.experimentKind"
VIEW_TAG = "mlflow.sharedViewState.straddled"  # a saved view, which the list of runs offers under "Views"
# The list loads only the latest 100 runs, which the seeds of one comparison would fill.
RESULTS = f"tags.`{KIND_TAG}` != 'seed' and tags.`{KIND_TAG}` != 'trial'"
RESULT_COLUMNS = ("final_loss", "paired_p_value", "converged_epoch")


def run_page(experiment_id: str, run_id: str, tab: str = "") -> str:
    return _page(experiment_id, f"runs/{run_id}/{tab}".rstrip("/"))


def model_page(experiment_id: str, model_id: str) -> str:
    return _page(experiment_id, f"models/{model_id}")


def results_page(experiment_id: str) -> str:
    """The list of runs, without seeds and trials."""
    return _page(experiment_id, "runs", viewStateShareKey=VIEW_TAG.rpartition(".")[2])


def children_page(experiment_id: str, parent: str, ranked_by: str, ascending: bool = True, mode: str = "TABLE") -> str:
    """The runs under one, as a TABLE or as a CHART."""
    return _page(
        experiment_id,
        "runs",
        searchFilter=f"tags.{PARENT_TAG} = '{parent}'",
        orderByKey=f"metrics.`{ranked_by}`",
        orderByAsc=json.dumps(ascending),
        compareRunsMode=mode,
    )


def _page(experiment_id: str, path: str, **query: str) -> str:
    # Without this type the UI opens in its layout for generative AI, where runs are hard to find.
    return f"#/experiments/{experiment_id}/{path}?" + urlencode(
        query | {"workflowType": "machine_learning"}, quote_via=quote
    )


def introduce(client: MlflowClient, experiment_id: str, run_id: str, name: str) -> None:
    """Describe the experiment, with a link to its latest run. What a user has set there stays."""
    description = markdown.signed(
        "Autoencoders from straddled. Latest: "
        f"{markdown.link(name, run_page(experiment_id, run_id))}. "
        f"{markdown.link('All results', results_page(experiment_id))}."
    )
    present = client.get_experiment(experiment_id).tags
    defaults = {EXPERIMENT_KIND_TAG: "custom_model_development", VIEW_TAG: _results_view()}
    tags = {key: value for key, value in defaults.items() if key not in present}
    if markdown.is_ours(present.get(NOTE_TAG)):
        tags[NOTE_TAG] = description
    with suppress(MlflowException):  # two first runs may both set one, and a server may not let us
        for key, value in tags.items():
            client.set_experiment_tag(experiment_id, key, value)


def _results_view() -> str:
    """As the UI itself saves one."""
    state = {
        "searchFilter": RESULTS,
        "selectedColumns": [f"metrics.`{name}`" for name in RESULT_COLUMNS],
        "runsHiddenMode": "FIRST_20_RUNS",
    }
    return json.dumps({"name": "Results", "createdAt": int(time.time() * 1000), "state": json.dumps(state)})
