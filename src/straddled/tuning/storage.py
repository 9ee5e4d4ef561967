"""Optuna studies in storage: created once, and resumed only as what they were."""

import hashlib
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

import optuna
from optuna.exceptions import OptunaError, StorageInternalError
from optuna.storages import BaseStorage, InMemoryStorage, RDBStorage
from optuna.trial import TrialState
from sqlalchemy.exc import SQLAlchemyError

from ..core.errors import StraddledError, differences
from ..core.owners import is_alive
from ..core.spelling import spelled
from ..io.databases import scrubbed, sqlite_path, sqlite_url, without_password
from ..io.files import create_once

Identity = dict[str, str]  # a study's data, space and settings
FORMAT = 1
IDENTITY = "straddled"  # an attribute of a study
OWNER = "owner"  # an attribute of a trial


def default_name(prefix: str, identity: Identity) -> str:
    """The same command resumes the same study, and another command never collides with it."""
    return f"{prefix}-{_digest(identity)[:6]}"


def open_storage(url: str) -> BaseStorage:
    _quieten_optuna()
    try:
        database = sqlite_path(url)
        if database:
            create_once(database.resolve(), lambda draft: RDBStorage(sqlite_url(draft)))
        return RDBStorage(url)
    except (SQLAlchemyError, OptunaError, ImportError, RuntimeError, ValueError) as error:
        raise StraddledError(
            f"Optuna cannot open its storage ({_cause(error, url)}). Give {spelled('storage')} a URL such as "
            "sqlite:///studies.db, of a database that is not MLflow's."
        ) from None  # as a traceback would show the password


def in_memory(name: str | None, identity: Identity) -> BaseStorage:
    """A study with a name is found again for as long as Python runs, by a call with that name and that identity."""
    _quieten_optuna()
    return _remembered(name, _digest(identity)) if name else InMemoryStorage()


@cache
def _remembered(name: str, digest: str) -> BaseStorage:
    return InMemoryStorage()


@contextmanager
def storage_errors(url: str | None) -> Iterator[None]:
    """For a storage that fails once it is open."""
    try:
        yield
    except (SQLAlchemyError, StorageInternalError) as error:
        if not url:
            raise
        raise StraddledError(
            f"Optuna's storage at {without_password(url)} failed: {_cause(error, url)}. "
            "Once it works, run the same again to go on with the study."
        ) from None


def identities(url: str) -> dict[str, Identity]:
    """Those of our studies in a storage, by name."""
    with storage_errors(url):
        studies = optuna.get_all_study_summaries(open_storage(url), include_best_trial=False)
    return {study.study_name: study.user_attrs[IDENTITY] for study in studies if IDENTITY in study.user_attrs}


def open_study(
    name: str, storage: BaseStorage, identities: Sequence[Identity], directions: Sequence[Any], pruner: Any, seed: int
) -> optuna.Study:
    """Create the study, or resume it if it has one of these identities. From then on it has the first."""
    study = optuna.create_study(
        storage=storage, study_name=name, directions=directions, pruner=pruner, load_if_exists=True
    )
    trials = study.get_trials(deepcopy=False)
    if trials or IDENTITY in study.user_attrs:
        _check_identity(study, identities)
    study.set_user_attr(IDENTITY, {"format": FORMAT, **identities[0]})

    # A trial left running by a killed process would keep the sampler away from its point for ever.
    for trial in trials:
        if trial.state == TrialState.RUNNING and is_alive(trial.user_attrs.get(OWNER)) is False:
            study.tell(trial.number, state=TrialState.FAIL, skip_if_finished=True)
    # The same seed again would repeat the first trials.
    study.sampler = optuna.samplers.TPESampler(seed=(seed * 100_003 + len(trials)) % 2**32)
    return study


def _check_identity(study: optuna.Study, identities: Sequence[Identity]) -> None:
    stored = study.user_attrs.get(IDENTITY)
    remedy = f"choose another {spelled('study')}"
    if not stored or stored["format"] > FORMAT:
        raise StraddledError(f"The study {study.study_name!r} is another program's, or a newer release's: {remedy}.")
    changes = [differences(stored, identity, ignored=["format"]) for identity in identities]
    if all(changes):
        raise StraddledError(f"The study {study.study_name!r} differs: {changes[0]}. Restore that, or {remedy}.")


def _quieten_optuna() -> None:
    optuna.logging.set_verbosity(optuna.logging.ERROR)


def _digest(identity: Identity) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()


def _cause(error: Exception, url: str) -> str:
    return scrubbed(str(error.__cause__ or error), url).partition("\n")[0].rstrip(".")
