"""The model registry: versions, and the aliases champion and challenger."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from mlflow import MlflowClient
from mlflow.entities import LoggedModel, Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ..core.errors import StraddledError
from ..data.loading import read_file
from ..detection.contest import Contestant, judge
from ..io.files import scratch_folder
from ..io.options import ReadOptions
from .loading import load
from .models import SEEN_ROWS, USUAL_TAG
from .runs import KIND_TAG, MODEL_TAG, chosen_experiment, user
from .store import address

TOP_LEVEL = ("compare", "train", "explore", "hash")


def check_name(name: str) -> None:
    if not name.strip() or set(name) & set("/:@"):
        raise StraddledError(f"A model's name must not be empty or hold / : or @; got {name!r}.")


def register(
    client: MlflowClient, name: str, run_id: str | None, validation: Path | None, read_options: ReadOptions
) -> str:
    """Register a run's model, once, and say which alias it has and why."""
    check_name(name)
    run = client.get_run(run_id) if run_id else _latest(client)
    if MODEL_TAG not in run.data.tags:
        raise StraddledError(
            f"The run {run.info.run_name!r} has no model: it diverged, did not finish, or is a single seed. "
            "Give --run a finished comparison, one of its initializers, a study or a training."
        )
    logged = client.get_logged_model(run.data.tags[MODEL_TAG])
    aliases, versions = _registered(client, name)
    known = next((version for version in versions if version.source == logged.model_uri), None)
    champion = client.get_model_version(name, aliases["champion"]) if "champion" in aliases else None
    title = f"{logged.name} from {run.info.run_name!r}"
    if known and (not validation or (champion and champion.version == known.version)):
        held = [alias for alias, version in aliases.items() if str(version) == str(known.version)]
        return f"{title} is already version {known.version} of {name}{''.join(f', the {alias}' for alias in held)}."

    # Judged first, so that a bad validation file changes nothing.
    if not champion:
        wins, reason = True, "there was none before"
    elif any(_architecture(client, each) != "dense" for each in (logged.source_run_id, champion.run_id)):
        wins, reason = False, "only dense autoencoders are judged automatically, so set the alias champion in the UI"
    elif not validation:
        wins, reason = False, "to contest the champion, give --validation with rows that neither trained on"
    else:
        sides = [(logged.model_uri, logged.source_run_id), (f"models:/{name}/{champion.version}", champion.run_id)]
        wins, reason = judge(*(_contestant(client, *side, validation, read_options) for side in sides))

    version = known or _create_version(client, name, logged, new_name=not versions)
    alias = "champion" if wins else "challenger"
    client.set_registered_model_alias(name, alias, version.version)
    if wins and str(aliases.get("challenger")) == str(version.version):
        client.delete_registered_model_alias(name, "challenger")
    client.update_model_version(name, version.version, f"Became the {alias}: {reason}.")
    return (
        f"{title} is version {version.version} of {name}, and the {alias}: {reason}.\nUse it as models:/{name}@{alias}"
    )


def _architecture(client: MlflowClient, run_id: str) -> str:
    return str(client.get_run(run_id).data.params.get("setting.architecture"))


def _latest(client: MlflowClient) -> Run:
    """The user's own, since on a team's server the latest of all may be anyone's."""
    chosen = chosen_experiment(client)
    experiments = [chosen] if chosen != "0" else [each.experiment_id for each in client.search_experiments()]
    mine = f'attributes.status = "FINISHED" and tags.mlflow.user = "{user()}"'
    runs = [
        run
        for kind in TOP_LEVEL
        for run in client.search_runs(experiments, f'{mine} and tags.{KIND_TAG} = "{kind}"', max_results=1)
    ]
    if not runs:
        raise StraddledError(
            f"You have no finished comparison, study or training in {address()}. Run one, or give --run."
        )
    return max(runs, key=lambda run: run.info.start_time)


def _registered(client: MlflowClient, name: str) -> tuple[dict[str, str], list[ModelVersion]]:
    try:
        aliases = client.get_registered_model(name).aliases
    except MlflowException as error:
        if error.error_code != "RESOURCE_DOES_NOT_EXIST":
            raise
        return {}, []
    quote = "'" if '"' in name else '"'
    return aliases, client.search_model_versions(f"name = {quote}{name}{quote}")


def _create_version(client: MlflowClient, name: str, logged: LoggedModel, new_name: bool) -> ModelVersion:
    if new_name:
        try:
            client.create_registered_model(name)
        except MlflowException as error:
            if error.error_code != "RESOURCE_ALREADY_EXISTS":
                raise
    data = client.get_run(logged.source_run_id).inputs.dataset_inputs
    tags = {
        f"data.{key}": getattr(used.dataset, key)
        for used in data
        if used.tags[0].value == "training"
        for key in ("name", "digest")
    }
    return client.create_model_version(name, logged.model_uri, logged.source_run_id, tags, model_id=logged.model_id)


def _contestant(client: MlflowClient, uri: str, run_id: str, validation: Path, read_options: ReadOptions) -> Contestant:
    model = load(uri)
    codes = " ".join(map(str, {*model.form.missing, *read_options.missing_codes}))
    with scratch_folder() as folder:
        seen = np.load(client.download_artifacts(run_id, SEEN_ROWS, str(folder)), allow_pickle=False)
    data = read_file(validation, replace(read_options, missing=codes), model)
    return Contestant(model, data, seen, client.get_run(run_id).data.tags[USUAL_TAG])
