"""The default threshold promises to flag one new normal row in a hundred."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from sklearn.metrics import roc_auc_score

import straddled
from straddled import Autoencoder, StraddledError
from straddled.analysis.gains import auroc_gain
from straddled.data.groups import row_groups
from straddled.data.loading import load
from straddled.detection.contest import Contestant, judge
from straddled.detection.threshold import NormalScores
from straddled.io.options import ReadOptions

MIXING = np.random.default_rng(9).normal(size=(8, 8)) * 0.6 ** np.arange(8)[:, None]


def readings(count, seed, autocorrelation=0.0):
    shocks = np.random.default_rng(seed).normal(size=(count + 500, 8))
    return lfilter([np.sqrt(1 - autocorrelation**2)], [1, -autocorrelation], shocks, axis=0)[500:] @ MIXING


def trained(rows, **options):
    return straddled.train(rows, jobs=1, **options).model


def flagged(model, rows, **options):
    return model.predict(rows, **options).is_anomaly.mean()


def with_faults(rows, share, size):
    """The rows, of which a random share is thrown off in every column; and which those are."""
    rng = np.random.default_rng(5)
    is_fault = rng.random(len(rows)) < share
    return rows + size * is_fault[:, None] * rng.normal(size=rows.shape), is_fault


@pytest.fixture(scope="module")
def model():
    return trained(readings(2000, 0))


@pytest.fixture(scope="module")
def fresh():
    return readings(5000, 99)


@pytest.mark.parametrize("shuffled", [False, True])
@pytest.mark.parametrize(("distinct", "times"), [(500, 5), (150, 20)])
def test_rows_that_each_occur_several_times(fresh, distinct, times, shuffled):
    rows = readings(distinct, 0).repeat(times, axis=0)
    model = trained(np.random.default_rng(0).permutation(rows) if shuffled else rows)
    assert flagged(model, fresh) <= 0.03 and flagged(model, with_faults(fresh, 1, 2)[0]) > 0.9


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("autocorrelation", "most"), [(0.9, 0.03), (0.99, 0.1)])
def test_rows_in_time_order(autocorrelation, most, seed):
    earlier, later = np.split(readings(10_000, seed, autocorrelation), 2)
    model = trained(earlier)
    assert flagged(model, later) <= most and flagged(model, with_faults(later, 1, 2)[0]) > 0.9


def test_only_copies_and_neighbours_in_time_are_held_out_together():
    def groups(rows):
        return len(set(row_groups(rows, [str(place) for place in range(rows.shape[1])])))

    rng = np.random.default_rng(0)
    assert groups(readings(2000, 0)) == 2000
    assert groups(rng.integers(3, size=(2000, 4))) == 2000  # these repeat by chance, as new rows will
    assert groups(rng.permutation(readings(400, 0).repeat(5, axis=0))) == 400
    assert groups(readings(2000, 0, autocorrelation=0.99)) == 20


def test_normal_rows_with_blanks(sensors):
    model = trained(sensors(2000))
    rows = sensors(2000, seed=1)
    for column in rows:
        assert flagged(model, rows.assign(**{column: np.nan})) <= 0.03
    assert flagged(model, rows.mask(np.random.default_rng(0).random(rows.shape) < 0.3)) <= 0.03
    assert flagged(model, rows.assign(flow=np.nan, heat=rows.heat + 30)) > 0.95


def test_a_row_with_too_little_to_judge_gets_no_score(model, fresh):
    rows = np.where(np.tri(9, 8, -1), np.nan, fresh[:9])
    answers = model.predict(rows)
    assert answers.blanks.tolist() == list(range(9))
    for column in ("score", "error", "worst_column"):
        assert answers[column].isna().tolist() == [False] * 6 + [True] * 3
    assert not answers.is_anomaly[6:].any()


def test_rows_that_are_always_mostly_blank_are_judged(fresh):
    rows = np.where(np.random.default_rng(0).random((600, 8)).argsort(axis=1) < 2, fresh[:600], np.nan)
    assert trained(rows[:500], epochs=2).predict(rows[500:]).score.notna().all()


def test_only_neighbours_alike_beyond_chance_count_as_fewer_rows():
    noise = np.random.default_rng(0).normal(size=(100, 200))
    assert np.mean([NormalScores.of(scores).independent == 200 for scores in noise]) > 0.9
    assert NormalScores.of(noise[0].repeat(2)).independent < 250


def test_a_quantile_beyond_the_held_out_rows_follows_a_fitted_tail():
    thresholds = [NormalScores.of(np.random.default_rng(seed).exponential(size=200)) for seed in range(200)]
    assert np.median([each.threshold(0.9999) for each in thresholds]) == pytest.approx(np.log(10_000), rel=0.1)
    model = trained(readings(700, 0))
    assert model.threshold(1) < model.threshold(0.9999) < model.threshold(0.99999)
    assert flagged(model, readings(50_000, 99), quantile=0.9999) < 0.0005


@pytest.mark.parametrize("patience", [5, "none"])
def test_a_validation_file_may_have_the_only_labels_and_never_sets_the_threshold(fresh, patience, tmp_path):
    rows = pd.DataFrame(readings(600, 0)).add_prefix("x")
    results = []
    for share in (0.05, 0.5):
        faulty, is_fault = with_faults(fresh[:300], share, 3)
        validation = pd.DataFrame(faulty).add_prefix("x").assign(fault=is_fault.astype(int))
        results.append(straddled.train(rows, validation=validation, label="fault", patience=patience, epochs=5))
    assert results[0].model.threshold() == results[1].model.threshold()
    assert results[0].table.auroc[0] > 0.95 and "For fault = 1: AUROC" in str(results[0])
    with pytest.raises(StraddledError, match="falt"):
        straddled.train(rows, validation=validation, label="falt")


def test_a_challenger_is_promoted_only_beyond_its_noise(model, fresh):
    rows, is_fault = with_faults(fresh[:400], 0.2, 0.3)
    data = load(pd.DataFrame(rows).assign(fault=is_fault.astype(int)), read_options=ReadOptions(label="fault"))

    def wins(new, champion, data):
        return judge(*(Contestant(each, data, np.zeros(0, np.uint64), "") for each in (new, champion)))

    twin = trained(readings(2000, 0), contamination=0)
    poor = trained(np.random.default_rng(0).normal(size=(200, 8)), epochs=0)
    for each in (data, load(fresh[:400])):  # by AUROC, and by error
        assert wins(model, poor, each)[0] and not wins(poor, model, each)[0] and not wins(model, model, each)[0]
    rows, is_fault = rows[:40], is_fault[:40]
    few = load(pd.DataFrame(rows).assign(fault=is_fault.astype(int)), read_options=ReadOptions(label="fault"))
    for promoted, reason in (wins(model, twin, few), wins(twin, model, few)):
        assert not promoted and "may be no gain at all" in reason


def test_the_interval_of_a_gain_in_auroc_covers_the_truth():
    rng = np.random.default_rng(0)
    is_anomaly = np.arange(200) < 30
    covered = 0
    for _ in range(200):
        ours, theirs = np.round(is_anomaly + rng.normal(size=200) + rng.normal(size=(2, 200)), 1)
        our_auroc, _, gain = auroc_gain(ours, theirs, is_anomaly)
        covered += gain.low < 0 < gain.high
    assert 180 <= covered < 200 and our_auroc == pytest.approx(roc_auc_score(is_anomaly, ours))


def test_by_default_a_cluster_of_anomalies_in_training_is_not_learned_as_normal():
    rows = readings(2000, 0)
    is_fault = np.random.default_rng(0).random(2000) < 0.06
    rows[is_fault] = 0.2 * rows[is_fault] + 3 * rows.std(axis=0)
    robust, trusting = (trained(rows, contamination=each).assess(rows).score for each in ("auto", 0))
    assert roc_auc_score(is_fault, robust) > max(0.95, roc_auc_score(is_fault, trusting) + 0.05)


def test_by_default_gross_anomalies_in_training_do_not_lift_the_threshold(fresh):
    rows, is_fault = with_faults(readings(2000, 0), 0.05, 10)
    model = trained(rows)
    assert flagged(model, rows[is_fault]) > 0.9 and flagged(model, fresh) <= 0.03


@pytest.mark.parametrize("share", [0.02, "0.1"])
def test_a_share_of_contamination_is_the_share_flagged(share):
    rows, is_fault = with_faults(readings(1000, 0), float(share), 3)
    is_flagged = Autoencoder(contamination=share).fit_predict(rows) == -1
    assert is_flagged.sum() == 1000 * float(share) and is_fault[is_flagged].mean() > 0.7


@pytest.mark.parametrize("given", [-0.1, 0.6, "some", None, float("nan")])
def test_a_contamination_that_is_no_share_is_refused(given):
    with pytest.raises(StraddledError, match="must be auto, or the share"):
        straddled.train(readings(50, 0), contamination=given)


def test_a_share_and_a_quantile_together_are_refused():
    with pytest.raises(StraddledError, match="each set the threshold"):
        straddled.train(readings(50, 0), contamination=0.1, quantile=0.999)
