"""Optuna studies in storage: created once, and resumed only as what they were."""

import hashlib
import json
import socket
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import optuna
import psutil
from optuna.trial import TrialState
from sqlalchemy.exc import SQLAlchemyError

from ..core.errors import StraddledError
from ..core.files import SQLITE, create_once

FORMAT = 1
IDENTITY, OWNER = "straddled", "owner"


def default_name(prefix: str, identity: dict[str, str]) -> str:
    """The same command resumes the same study, and another command never collides with it."""
    return f"{prefix}-{hashlib.sha256(json.dumps(identity, sort_keys=True).encode()).hexdigest()[:6]}"


def open_study(
    name: str, url: str, identity: dict[str, str], directions: Sequence[Any], pruner: Any, seed: int
) -> optuna.Study:
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    try:
        if url.startswith(SQLITE):
            create_once(
                Path(url.removeprefix(SQLITE)).resolve(), lambda draft: optuna.storages.RDBStorage(f"{SQLITE}{draft}")
            )
        study = optuna.create_study(
            storage=url, study_name=name, directions=directions, pruner=pruner, load_if_exists=True
        )
    except (SQLAlchemyError, ImportError, RuntimeError, optuna.exceptions.OptunaError) as error:
        cause = str(error.__cause__ or error).splitlines()[0].replace(url, "the URL")
        raise StraddledError(
            f"Optuna cannot open its storage ({cause}). Give --storage a URL such as sqlite:///studies.db, "
            "of a database that is not MLflow's."
        ) from error
    if IDENTITY not in study.user_attrs and not study.trials:
        study.set_user_attr(IDENTITY, {"format": FORMAT, **identity})
    stored = study.user_attrs.get(IDENTITY, {})
    if stored.get("format", FORMAT + 1) > FORMAT:
        raise StraddledError(f"The study {name!r} is another program's, or a newer release's. Choose another --study.")
    if changes := [
        f"{key} was {stored.get(key)} and is now {v}" for key, v in identity.items() if stored.get(key) != v
    ]:
        raise StraddledError(
            f"The study {name!r} differs: {'; '.join(changes)}. Restore that, or choose another --study."
        )

    # A trial left running by a killed process would keep the sampler away from its point for ever.
    for trial in study.get_trials(states=[TrialState.RUNNING]):
        if has_died(trial.user_attrs.get(OWNER)):
            study.tell(trial.number, state=TrialState.FAIL)
    # The same seed again would repeat the first trials.
    study.sampler = optuna.samplers.TPESampler(seed=(seed * 100_003 + len(study.trials)) % 2**32)
    return study


def this_process() -> list[Any]:
    return [socket.gethostname(), psutil.Process().pid, psutil.Process().create_time()]


def has_died(owner: Sequence[Any] | None) -> bool:
    """Whether the process is known to be gone. One on another machine is presumed alive."""
    if owner is None:
        return True
    host, pid, born = owner
    try:
        process = psutil.Process(pid)
        gone = abs(process.create_time() - born) > 1 or process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        gone = True
    return bool(gone and host == socket.gethostname())
