"""`straddled register` and `register_model`. Contests with the champion are in test_model_commands.py."""

import json

import mlflow
import pytest
from mlflow import MlflowClient

import straddled
from straddled import StraddledError
from straddled.api.registering import register_model

QUICK = {"initializers": ["pca"], "runs": 1, "epochs": 1, "jobs": 1}


@pytest.fixture
def result(store, sensors):
    return straddled.compare(sensors(60), track=True, **QUICK)


def aliases(store, name):
    return {alias: int(version) for alias, version in store.get_registered_model(name).aliases.items()}


def test_a_result_its_id_and_the_latest_run_are_one_version(result, capsys):
    first = register_model(result, "pump")
    assert (first.version, first.alias, first.reason) == (1, "champion", "there was none before")
    assert len(straddled.load(first.uri).columns) == 6
    for same in (result.run_id, None):
        again = register_model(same, "pump")
        assert (again.version, again.alias, again.changed) == (1, "champion", False)
    for name in ("o'clock", '6" pipe', "x' or name != 'y"):
        assert [register_model(result, name).changed for _ in range(2)] == [True, False]
    assert not capsys.readouterr().out


def test_what_has_no_run_is_refused_and_never_taken_for_the_latest(store, result, sensors):
    with pytest.raises(StraddledError, match=r"not tracked.*track=True"):
        register_model(straddled.compare(sensors(60), **QUICK), "pump")
    with pytest.raises(StraddledError, match="got a DataFrame"):
        register_model(result.table, "pump")
    with pytest.raises(StraddledError, match="Did you mean label"):
        register_model(result, "pump", lable="fault")
    assert not store.search_registered_models()


def test_an_interrupted_registration_is_completed_by_repeating_it(store, result, cli, monkeypatch):
    def interrupt(*arguments, **options):
        raise KeyboardInterrupt

    for step in ("create_model_version", "set_logged_model_tags", "set_registered_model_alias", "update_model_version"):
        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr(MlflowClient, step, interrupt)
            register_model(result, step)
        assert f"is version 1 of {step}, and the champion" in cli(f"register --name {step}")
        assert aliases(store, step) == {"champion": 1}
        assert "already version 1" in cli(f"register --name {step}")


def test_an_earlier_challenger_does_not_take_its_alias_back(store, result, sensors):
    later = [straddled.compare(sensors(60), track=True, seed=seed, **QUICK) for seed in (1, 2)]
    for each in (result, *later):
        register_model(each, "pump")
    assert register_model(later[0], "pump").alias is None
    assert aliases(store, "pump") == {"champion": 1, "challenger": 3}


def test_the_source_model_names_its_versions_as_mlflow_itself_does(store, result):
    for _ in range(2):
        register_model(result, "ours")
    model_id = store.get_run(result.run_id).data.tags["straddled.model"]
    mlflow.register_model(f"models:/{model_id}", "theirs")
    ours, theirs = json.loads(store.get_logged_model(model_id).tags["mlflow.modelVersions"])
    assert ours == theirs | {"name": "ours"}
