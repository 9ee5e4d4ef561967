"""The model registry: versions, and the aliases champion and challenger."""

import json
import re
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from mlflow import MlflowClient
from mlflow.entities import LoggedModel, Run
from mlflow.entities.model_registry import ModelVersion
from mlflow.exceptions import MlflowException

from ..core.errors import StraddledError
from ..core.spelling import spelled
from ..data.loading import read_like
from ..detection.contest import Contestant, judge
from ..io.files import scratch_folder
from ..io.options import ReadOptions
from . import markdown
from .calibration import has_weights_of
from .cards import card
from .loading import folder_of, load
from .logged import start_of
from .models import SEEN_ROWS, usual_label
from .runs import DEFAULT_EXPERIMENT, NOT_FOUND, SETTING, chosen_experiment, tagged, training_data, user
from .store import address
from .tags import KIND_TAG, MODEL_TAG, USER_TAG

TOP_LEVEL = ("compare", "train", "explore", "calibrate", "hash")
CHAMPION, CHALLENGER = "champion", "challenger"
VERSIONS_TAG = "mlflow.modelVersions"  # on a logged model; without it the UI says "Not registered"
BARE_VERDICT = re.compile(r"Became the .*\.")  # all the description that release 0.2.0 gave a version


@dataclass(frozen=True)
class Registration:
    """What the registry holds of a run's model.

    Attributes:
        name: The registered model's name.
        version: The number of this model's version.
        alias: `"champion"` or `"challenger"`, or None for an earlier version that has since lost its alias.
        reason: Why it has that alias.
        source: Which model it is, and from which run.
        changed: False if it was registered before, and stays as it was.
    """

    name: str
    version: int
    alias: str | None
    reason: str
    source: str
    changed: bool = True

    @property
    def uri(self) -> str:
        """What `load` takes to open this very version."""
        return f"models:/{self.name}/{self.version}"

    def __str__(self) -> str:
        if not self.changed:
            role = f", the {self.alias}" if self.alias else ""
            return f"{self.source} is already version {self.version} of {self.name}{role}."
        return (
            f"{self.source} is version {self.version} of {self.name}, and the {self.alias}: {self.reason}.\n"
            f"Use it as models:/{self.name}@{self.alias}"
        )


def check_name(name: str) -> None:
    has_both_quotes = "'" in name and '"' in name  # which no search of the registry could then spell
    if not name.strip() or set(name) & set("/:@") or has_both_quotes:
        raise StraddledError(f"A model's name must not be empty, or hold / : @ or both kinds of quote; got {name!r}.")


def register(
    client: MlflowClient, name: str, run_id: str | None, validation: Any, read_options: ReadOptions
) -> Registration:
    """Register a run's model, once. Each step can be repeated, so a second call completes an interrupted one."""
    check_name(name)
    run = client.get_run(run_id) if run_id else _latest(client)
    logged = _model_of(client, run)
    source = f"{start_of(logged)} from {run.info.run_name!r}"
    aliases, versions = _registered(client, name)
    known = next((version for version in versions if version.source == logged.model_uri), None)
    held = _alias_of(known, aliases)

    # The description is written last, so a version that has none was cut short.
    if known and known.description and (validation is None or held == CHAMPION):
        _link(client, logged, known)
        return Registration(name, int(known.version), held, "it was registered before", source, changed=False)

    # Judged first, so that bad validation rows change nothing.
    if held == CHAMPION:
        wins, reason = True, "it already had that alias"
    elif CHAMPION in aliases:
        champion = client.get_model_version(name, aliases[CHAMPION])
        wins, reason = _contest(client, logged, champion, validation, read_options)
    else:
        wins, reason = True, "there was none before"

    version = known or _create_version(client, name, logged)
    _link(client, logged, version)
    alias = CHAMPION if wins else CHALLENGER
    if wins and aliases.get(CHALLENGER) == str(version.version):
        client.delete_registered_model_alias(name, CHALLENGER)
    client.set_registered_model_alias(name, alias, version.version)
    _describe(client, logged, version, alias, reason)
    return Registration(name, int(version.version), alias, reason, source)


def _latest(client: MlflowClient) -> Run:
    """The user's own, since on a team's server the latest of all may be anyone's."""
    experiments = [chosen_experiment(client)]
    if experiments == [DEFAULT_EXPERIMENT]:
        experiments = [experiment.experiment_id for experiment in client.search_experiments()]
    runs = []
    for kind in TOP_LEVEL:
        mine = tagged({USER_TAG: user(), KIND_TAG: kind})
        runs += client.search_runs(experiments, f"{mine} and attributes.status = 'FINISHED'", max_results=1)
    if not runs:
        raise StraddledError(
            f"You have no finished comparison, study or training in {address()}. Run one, or give a run's id."
        )
    return max(runs, key=lambda run: run.info.start_time)


def _model_of(client: MlflowClient, run: Run) -> LoggedModel:
    if MODEL_TAG not in run.data.tags:
        raise StraddledError(
            f"The run {run.info.run_name!r} has no model: it diverged, did not finish, or is a single seed. "
            "Give the id of a finished comparison, one of its initializers, a study or a training."
        )
    return client.get_logged_model(run.data.tags[MODEL_TAG])


def _registered(client: MlflowClient, name: str) -> tuple[dict[str, str], list[ModelVersion]]:
    """The version that each alias names, and all versions."""
    try:
        aliases = client.get_registered_model(name).aliases
    except MlflowException as error:
        if error.error_code not in NOT_FOUND:
            raise
        return {}, []
    quote = '"' if "'" in name else "'"
    versions = client.search_model_versions(f"name = {quote}{name}{quote}")
    return {alias: str(version) for alias, version in aliases.items()}, versions


def _alias_of(version: ModelVersion | None, aliases: dict[str, str]) -> str | None:
    for alias in (CHAMPION, CHALLENGER):
        if version and aliases.get(alias) == str(version.version):
            return alias
    return None


def _create_version(client: MlflowClient, name: str, logged: LoggedModel) -> ModelVersion:
    try:
        client.create_registered_model(name)
    except MlflowException as error:
        if error.error_code not in ("RESOURCE_ALREADY_EXISTS", "ALREADY_EXISTS"):
            raise
    data = training_data(client.get_run(logged.source_run_id))
    tags = {"data.name": data.name, "data.digest": data.digest} if data else {}
    return client.create_model_version(name, logged.model_uri, logged.source_run_id, tags, model_id=logged.model_id)


def _describe(client: MlflowClient, logged: LoggedModel, version: ModelVersion, alias: str, reason: str) -> None:
    """Give the version its card, and the registered model its champion's. What a user has written stays."""
    name = version.name
    with folder_of(logged.model_uri) as folder:
        card_for = partial(card, client, logged.source_run_id, folder)
        if alias == CHAMPION and markdown.is_ours(client.get_registered_model(name).description):
            purpose, *rest = card_for(f"models:/{name}@{CHAMPION}")
            which = f"This describes version {version.version}, the latest that `register` made the champion."
            client.update_registered_model(name, markdown.signed(purpose, which, *rest))
        if markdown.is_ours(version.description) or BARE_VERDICT.fullmatch(version.description):
            verdict = markdown.text(f"Became the {alias}: {reason}.")
            description = markdown.signed(verdict, *card_for(f"models:/{name}/{version.version}"))
            client.update_model_version(name, version.version, description)


def _link(client: MlflowClient, logged: LoggedModel, version: ModelVersion) -> None:
    """Note the version on its source model, as `mlflow.register_model` does and the client does not."""
    links = json.loads(logged.tags.get(VERSIONS_TAG, "[]"))
    if not any(link["name"] == version.name and str(link["version"]) == str(version.version) for link in links):
        links.append({"name": version.name, "version": version.version})
        client.set_logged_model_tags(logged.model_id, {VERSIONS_TAG: json.dumps(links)})


def _contest(
    client: MlflowClient, logged: LoggedModel, champion: ModelVersion, validation: Any, read_options: ReadOptions
) -> tuple[bool, str]:
    """Whether the logged model beats the champion, and why."""
    champion_uri = f"models:/{champion.name}/{champion.version}"
    if _is_recalibration(client, logged, champion_uri):
        return True, f"it is version {champion.version} with a new threshold"
    if not (_can_be_judged(client, logged.source_run_id) and _can_be_judged(client, champion.run_id)):
        return False, "only dense autoencoders trained in this store are judged, so set the alias champion in the UI"
    if validation is None:
        return False, f"to contest the champion, give {spelled('validation')} with rows that neither trained on"
    return judge(
        _contestant(client, logged.model_uri, logged.source_run_id, validation, read_options),
        _contestant(client, champion_uri, champion.run_id, validation, read_options),
    )


def _is_recalibration(client: MlflowClient, logged: LoggedModel, champion_uri: str) -> bool:
    is_calibration = client.get_run(logged.source_run_id).data.tags.get(KIND_TAG) == "calibrate"
    return is_calibration and has_weights_of(champion_uri, load(logged.model_uri))


def _can_be_judged(client: MlflowClient, run_id: str | None) -> bool:
    """A version that another program made may have no run."""
    return bool(run_id) and client.get_run(run_id).data.params.get(f"{SETTING}architecture") == "dense"


def _contestant(client: MlflowClient, uri: str, run_id: str, validation: Any, read_options: ReadOptions) -> Contestant:
    model = load(uri)
    missing_codes = {*model.form.missing, *read_options.missing_codes}
    read_options = replace(read_options, missing=", ".join(map(str, missing_codes)))
    data = read_like(validation, model, read_options)
    with scratch_folder() as folder:
        seen = np.load(client.download_artifacts(run_id, SEEN_ROWS, str(folder)), allow_pickle=False)
    return Contestant(model, data, seen, usual_label(client.get_run(run_id).data.tags, data.labels))
