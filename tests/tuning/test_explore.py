"""`straddled.explore`."""

from dataclasses import replace

import pandas as pd
import pytest

import straddled
from straddled import StraddledError
from straddled.api.exploring import explore
from straddled.api.registering import register_model
from straddled.data.loading import load
from straddled.initializers import registry
from straddled.tuning.plan import StudyPlan
from straddled.tuning.search import TrialScheduler

QUICK = {"seeds": 1, "runs": 1, "epochs": 2, "jobs": 1}


@pytest.fixture
def plugin(monkeypatch):
    monkeypatch.setattr(registry, "_classes", dict(registry._classes))

    @straddled.register("mine")
    class Mine:
        spread: float = straddled.option(0.1, "Of the weights.", above=0, search=(0.01, 1), log=True)
        bands: tuple[int, ...] = straddled.option((1, 2), "Unused.")

        def draw(self, shape, rng):
            return self.spread * straddled.draw("glorot_normal", (shape.inputs, shape.outputs), seed=0)


def test_by_default_it_writes_and_prints_nothing(sensors, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("STRADDLED_STORAGE", "sqlite:///team.db")
    result = explore(sensors(60), trials=3, space="training", **QUICK)
    assert not list(tmp_path.iterdir()) and capsys.readouterr() == ("", "")
    assert len(result.trials) == 3 and result.run_id is None
    assert result.winner["initializer"] == result.trials.initializer[result.trials.final_loss.idxmin()]
    assert {"straddled", "glorot_uniform"} <= set(result.table.initializer)
    assert "initializer=&#x27;straddled" in result._repr_html_() and "<table" in result._repr_html_()


def test_in_memory_a_name_goes_on_with_the_same_study_and_no_other(sensors):
    def count(name, seed=0):
        return len(explore(sensors(60, seed), study=name, trials=1, **QUICK).trials)

    assert [count("mine"), count("mine"), count("mine", seed=1), count(None), count(None)] == [1, 2, 1, 1, 1]


def test_the_call_and_the_command_share_a_study_and_its_winner_is_registered(store, cli, sensors):
    sensors(60).to_csv("t.csv", index=False)
    cli("explore --data t.csv --study s --trials 2 --seeds 1 --runs 1 --epochs 2 --jobs 1")
    result = explore("t.csv", study="s", trials=1, track=True, out="o", **QUICK)
    assert result.trials.final_loss.tolist() == pytest.approx(pd.read_csv("o/trials.csv").final_loss.tolist())
    assert len(result.trials) == 3
    assert store.get_run(result.run_id).data.tags["straddled.best"].startswith("--initializer straddled")
    assert register_model(result, "pump").alias == "champion"
    worse = explore(sensors(60), trials=1, track=True, **QUICK | {"epochs": 0})
    assert "its error is" in register_model(worse, "pump", validation=sensors(60, seed=1)).reason


def test_errors_name_keywords(sensors):
    with pytest.raises(StraddledError, match="trials= must be"):
        explore(sensors(60), trials=-1)
    with pytest.raises(StraddledError, match="needs label="):
        explore(sensors(60), objective=["separability", "time"])
    with pytest.raises(StraddledError, match="Leave out patience="):
        explore(sensors(60), patience=3)


def test_an_empty_table_searches_the_declared_ranges(plugin, sensors, tmp_path):
    space = tmp_path / "s.toml"
    space.write_text("[mine]\n[training]")
    trials = explore(sensors(60), space=space, trials=9, **QUICK).trials
    assert (trials[["mine.spread", "training.learning_rate", "training.width"]].nunique() > 2).all()


def test_an_option_that_is_a_tuple_is_searched_and_stored(plugin, sensors, tmp_path):
    space = tmp_path / "s.toml"
    space.write_text("[mine]\nbands = [[3, 4], '5,6']")
    for _ in range(2):
        result = explore(sensors(60), space=space, trials=4, storage=f"sqlite:///{tmp_path}/s.db", **QUICK)
    assert set(result.trials.initializer) == {"straddled", "mine:bands=3,4", "mine:bands=5,6"}


@pytest.mark.parametrize("name", [None, "named"])
def test_a_study_that_had_no_ranges_for_an_empty_table_resumes_with_them(sensors, tmp_path, name):
    space = tmp_path / "s.toml"
    space.write_text("[orthogonal]")
    storage = f"sqlite:///{tmp_path}/s.db"
    plan = StudyPlan.plan(load(sensors(60)), space, seeds=1, study=name, epochs=2)
    former = replace(plan, space=plan.space.as_written)
    assert former.identity["space"] == "orthogonal"
    list(TrialScheduler(former, former.open(storage)).run(2, jobs=1))
    for count in (4, 6):
        result = explore(sensors(60), space=space, study=name, trials=2, storage=storage, **QUICK)
        assert (result.name, len(result.trials)) == (former.name, count)
    assert result.trials["orthogonal.gain"].nunique() == 4
