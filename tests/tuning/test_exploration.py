import numpy as np
import pytest

from straddled.data.dataset import Dataset
from straddled.data.splits import partition
from straddled.tuning.plan import StudyPlan
from straddled.tuning.search import TrialScheduler
from straddled.tuning.spaces import apply


def test_the_search_never_sees_the_rows_that_the_winner_is_reported_on(sensors, tmp_path):
    def searched(rows, name):
        plan = StudyPlan.plan(Dataset.of(rows), seeds=1, epochs=2, study=name)
        study = plan.open(f"sqlite:///{tmp_path}/s.db")
        return plan, [trial.value for trial, _ in TrialScheduler(plan, study).run(2, jobs=1)]

    rows = sensors(100).to_numpy().copy()
    _, values = searched(rows, "clean")
    rows[partition(Dataset.of(rows), 0, 0, False)[1]] = 12345
    plan, again = searched(rows, "altered")
    assert again == values
    assert np.all(plan.final(plan.base, 1).data.validation.rows == 12345)


@pytest.mark.parametrize(
    ("space", "keys"),
    [
        ("scaled", {"gain", "scaling"}),
        ("stochastic", {"shuffle", "noise"}),
        ("initializers", {"ridge", "std", "repeat"}),
    ],
)
def test_spaces_come_from_the_declared_ranges(sensors, space, keys):
    ranges = StudyPlan.plan(Dataset.of(sensors(20).to_numpy()), space).space.ranges
    found = {key.partition(".")[2] for key in ranges}
    assert found == keys or (space == "initializers" and found > keys)


def test_widths_change_around_a_fixed_code(sensors):
    base = StudyPlan.plan(Dataset.of(sensors(20).to_numpy()), layers=(30, 20, 4, 30)).base
    assert apply(base, {"initializer": "straddled", "training.width": 9}).layers == (9, 9, 4, 9)


def test_the_first_trials_change_one_option_at_a_time(sensors, tmp_path):
    plan = StudyPlan.plan(Dataset.of(sensors(50).to_numpy()), seeds=1, epochs=1)
    list(TrialScheduler(plan, study := plan.open(f"sqlite:///{tmp_path}/s.db")).run(8, jobs=1))
    changes = ["gain=0.707", "gain=1.41", "scaling=fan_in", "scaling=even", "shuffle=0.25", "noise=0.05", "repeat=true"]
    assert [trial.user_attrs["initializer"] for trial in study.trials] == [
        "straddled",
        *map("straddled:{}".format, changes),
    ]
