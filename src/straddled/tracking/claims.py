"""Which process is running a parent run, and how exactly one of several takes over a run that has stopped.

MLflow has no locks, but it lets a parameter be written only once. So each resumption claims the next numbered
parameter, and of two that try together the store refuses one.
"""

import json
import time

from mlflow import MlflowClient
from mlflow.entities import Run
from mlflow.exceptions import MlflowException

from ..core.errors import StraddledError
from ..core.owners import is_alive, this_process

OWNER_TAG = "straddled.owner"  # the process that began it
CLAIM = "resumed."  # and a number from 1; its value is the process
PULSE_TAG = "straddled.pulse"  # by which another machine can tell that it still runs
PULSE_SECONDS = 15
SILENCE_SECONDS = 4 * PULSE_SECONDS  # after which it counts as dead


def own(client: MlflowClient, run_id: str) -> None:
    pulse(client, run_id)
    client.set_tag(run_id, OWNER_TAG, json.dumps(this_process()))


def disown(client: MlflowClient, run_id: str) -> None:
    """Once a run has ended, these tags say nothing."""
    for key in client.get_run(run_id).data.tags.keys() & {OWNER_TAG, PULSE_TAG}:
        client.delete_tag(run_id, key)


def pulse(client: MlflowClient, run_id: str) -> None:
    client.set_tag(run_id, PULSE_TAG, f"{time.time():.0f}")


def is_running(run: Run) -> bool:
    """Whether another process is at work on it."""
    latest_claim = run.data.params.get(f"{CLAIM}{_claims(run)}")
    owner = json.loads(latest_claim or run.data.tags.get(OWNER_TAG, "null"))
    if run.info.status != "RUNNING" or owner == this_process():
        return False
    alive = is_alive(owner)
    if alive is None:
        return time.time() - float(run.data.tags.get(PULSE_TAG, 0)) < SILENCE_SECONDS
    return alive


def claim(client: MlflowClient, run: Run) -> None:
    """Take over the run as it was found, or refuse if another process has done so since."""
    run_id = run.info.run_id
    key = f"{CLAIM}{_claims(run) + 1}"
    # A claim is written after the status and read before it, so whoever sees a claim sees that the run is running.
    if is_running(client.get_run(run_id)):
        raise still_running(run)
    pulse(client, run_id)
    client.update_run(run_id, status="RUNNING")
    try:
        client.log_param(run_id, key, json.dumps(this_process()), synchronous=True)
    except MlflowException:
        if key in client.get_run(run_id).data.params:
            raise still_running(run) from None
        raise


def still_running(run: Run) -> StraddledError:
    return StraddledError(f"The comparison {run.info.run_id} is still running. Wait for it, or end it first.")


def _claims(run: Run) -> int:
    return len([key for key in run.data.params if key.startswith(CLAIM)])
