"""Of two commands that resume together, one runs. Each test puts the rival's step at the worst moment."""

import json
import time

import pytest
from mlflow import MlflowClient
from mlflow.entities import Param

import straddled
from straddled import StraddledError
from straddled.tracking import resuming
from straddled.tracking.claims import is_running

RIVAL = json.dumps(["another machine", 1, 0])


@pytest.fixture
def resume(store, sensors):
    return lambda: straddled.compare(sensors(60), initializers="pca", runs=1, epochs=1, jobs=1, resume=True)


def test_a_rival_that_claims_at_the_last_moment_wins_alone(store, resume, monkeypatch):
    parent = resume().run_id
    store.set_terminated(parent, "KILLED")
    log_param = MlflowClient.log_param

    def after_the_rival(client, run_id, key, value, **options):
        log_param(client, run_id, key, RIVAL)
        return log_param(client, run_id, key, value, **options)

    with monkeypatch.context() as patch, pytest.raises(StraddledError, match="still running"):
        patch.setattr(MlflowClient, "log_param", after_the_rival)
        resume()
    assert is_running(store.get_run(parent))  # the loser has not ended the rival's run
    with pytest.raises(StraddledError, match="still running"):
        resume()
    store.set_tag(parent, "straddled.pulse", "0")  # the rival has died
    assert resume().run_id == parent


@pytest.mark.parametrize("began", [-1000, 60_000])
def test_with_nothing_to_resume_one_gives_way(store, resume, monkeypatch, began):
    model = store.get_run(resume().run_id)
    store.delete_run(model.info.run_id)
    create_run = MlflowClient.create_run
    twins = []

    def beside_a_twin(client, *arguments, **options):
        tags = model.data.tags | {"straddled.owner": RIVAL, "straddled.pulse": f"{time.time():.0f}"}
        twins.append(create_run(client, "0", int(time.time() * 1000) + began, tags).info.run_id)
        client.log_batch(twins[-1], params=[Param(*item) for item in model.data.params.items()])
        return create_run(client, *arguments, **options)

    monkeypatch.setattr(resuming, "GIVE_WAY_SECONDS", 0.2)
    with monkeypatch.context() as patch, pytest.raises(StraddledError, match="still running"):
        patch.setattr(MlflowClient, "create_run", beside_a_twin)
        resume()
    store.set_terminated(twins[0], "FINISHED")
    assert resume().run_id == twins[0]  # and not the one that withdrew
