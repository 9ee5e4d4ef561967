"""Optuna studies in storage: created once, and resumed only as what they were."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import optuna
from optuna.trial import TrialState
from sqlalchemy.exc import SQLAlchemyError

from ..core.errors import StraddledError, differences
from ..core.owners import is_alive
from ..io.files import SQLITE, create_once

FORMAT = 1
IDENTITY, OWNER = "straddled", "owner"


def default_name(prefix: str, identity: dict[str, str]) -> str:
    """The same command resumes the same study, and another command never collides with it."""
    return f"{prefix}-{hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:6]}"


@contextmanager
def storage_errors(url: str) -> Iterator[None]:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        yield
    except (SQLAlchemyError, ImportError, RuntimeError, optuna.exceptions.OptunaError) as error:
        cause = str(error.__cause__ or error).splitlines()[0].replace(url, "the URL")
        raise StraddledError(
            f"Optuna cannot open its storage ({cause}). Give --storage a URL such as sqlite:///studies.db, "
            "of a database that is not MLflow's."
        ) from error


def _created(url: str) -> str:
    if url.startswith(SQLITE):
        path = Path(url.removeprefix(SQLITE)).resolve()
        create_once(path, lambda draft: optuna.storages.RDBStorage(f"{SQLITE}{draft}"))
    return url


def identities(url: str) -> dict[str, dict[str, Any]]:
    """Those of our studies in a storage, by name."""
    with storage_errors(url):
        found = optuna.get_all_study_summaries(_created(url), include_best_trial=False)
    return {study.study_name: study.user_attrs[IDENTITY] for study in found if IDENTITY in study.user_attrs}


def open_study(
    name: str, url: str, identity: dict[str, str], directions: Sequence[Any], pruner: Any, seed: int
) -> optuna.Study:
    with storage_errors(url):
        study = optuna.create_study(
            storage=_created(url), study_name=name, directions=directions, pruner=pruner, load_if_exists=True
        )
    if IDENTITY not in study.user_attrs and not study.trials:
        study.set_user_attr(IDENTITY, {"format": FORMAT, **identity})
    stored = study.user_attrs.get(IDENTITY, {})
    if stored.get("format", FORMAT + 1) > FORMAT:
        raise StraddledError(f"The study {name!r} is another program's, or a newer release's. Choose another --study.")
    if changes := differences(stored, identity, ignored=["format"]):
        raise StraddledError(f"The study {name!r} differs: {changes}. Restore that, or choose another --study.")

    # A trial left running by a killed process would keep the sampler away from its point for ever.
    for trial in study.get_trials(states=[TrialState.RUNNING]):
        if is_alive(trial.user_attrs.get(OWNER)) is False:
            study.tell(trial.number, state=TrialState.FAIL)
    # The same seed again would repeat the first trials.
    study.sampler = optuna.samplers.TPESampler(seed=(seed * 100_003 + len(study.trials)) % 2**32)
    return study
