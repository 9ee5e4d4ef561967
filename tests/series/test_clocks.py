"""Times as people really write them."""

import numpy as np
import pandas as pd
import pytest

import straddled
from straddled import StraddledError
from straddled.data.loading import load
from straddled.io.options import ReadOptions


def read(frame, **options):
    return load(frame, read_options=ReadOptions(**{"time": "time"} | options))


def times_read(frame, **options):
    log = read(frame, **options).log
    return log.clock.shown(log.table.stamps.times)


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%dT%H:%M:%S",
        "%d/%m/%Y %H:%M",
        "%m/%d/%Y %H:%M",
        "%d.%m.%y %H.%M.%S",
        "%m/%d/%Y %I:%M:%S %p",
        "%d-%b-%Y %H:%M:%S",
        "%Y/%m/%d %H:%M",
        "%Y%m%d%H%M",
        "%Y-%m-%d %H:%M:%S,000",
    ],
)
def test_each_way_to_write_a_time(plant, form):
    log = plant(300)  # from the 5th of January to the 8th, so no day is too high for a month
    assert times_read(log.assign(time=log.time.dt.strftime(form))).tolist() == log.time.tolist()


@pytest.mark.parametrize("time", ["day, hour", "hour, day", "day", "hour"])
def test_a_date_and_a_time_in_two_columns(plant, time):
    log = plant(300)
    apart = log.assign(day=log.time.dt.strftime("%d/%m/%Y"), hour=log.time.dt.time).drop(columns="time")
    assert times_read(apart, time=time).tolist() == log.time.tolist()


def test_numbers_are_times_and_those_since_1970_tell_the_day(plant):
    log = plant(600)
    since_1970 = read(log.assign(time=log.time.to_numpy("datetime64[ms]").astype(int)))
    assert "With a daily rhythm: load, flow." in since_1970.notes
    elapsed = read(log.assign(time=np.arange(600) / 2))
    assert (elapsed.log.clock.step, elapsed.log.schema.columns) == (0.5, ("load", "flow", "heat", "mode"))
    assert read(log.assign(time=log.time - log.time[0])).log.clock.step == 900
    assert not elapsed.log.framing.rhythms


def test_a_weekly_rhythm_is_found_where_it_is(plant):
    log = plant(96 * 35)
    log["heat"] -= 8 * (log.time.dt.day_of_week >= 5)
    assert "With a weekly rhythm: heat." in read(log).notes


def test_any_order_gives_each_row_its_own_score(model, later):
    expected = model.predict(later).score
    for other in (later[::-1], later.sample(frac=1, random_state=0)):
        np.testing.assert_allclose(model.predict(other).score.sort_index(), expected)
    np.testing.assert_allclose(model.predict(later.set_index("time")).score, expected)


def test_repeated_times_keep_their_order_even_newest_first(model, later):
    coarse = later.assign(time=later.time.dt.floor("30min"))
    np.testing.assert_allclose(model.predict(coarse[::-1]).score.sort_index(), model.predict(coarse).score)


def test_no_window_spans_a_gap(model, later):
    after = later[310:]
    with_gap = model.predict(pd.concat([later[:300].assign(heat=500), after]))
    np.testing.assert_allclose(with_gap.score[after.index], model.predict(after).score)
    assert not with_gap.is_anomaly[after.index[:50]].any()


def test_the_hour_that_repeats_in_autumn_stays_in_order(plant):
    log = plant(300, start="2026-10-24")
    local = log.time.dt.tz_localize("UTC").dt.tz_convert("Europe/Berlin")
    for time in (local.dt.tz_localize(None), local.astype(str), local):
        assert read(log.assign(time=time)).log.places.tolist() == list(range(300))


def test_zones_are_one_time_line(plant, later):
    def zoned(log, zone):
        return log.assign(time=log.time.dt.tz_localize("UTC").dt.tz_convert(zone).astype(str))

    model = straddled.train(zoned(plant(), "Europe/Berlin"), time="time", epochs=1).model
    np.testing.assert_allclose(
        model.predict(zoned(later, "Asia/Tokyo")).score, model.predict(zoned(later, "UTC")).score
    )
    with pytest.raises(StraddledError, match="no time zone"):
        model.predict(later)


def test_a_row_with_no_time_has_an_answer_but_no_score(model, later):
    later.loc[50, "time"] = None
    answers = model.predict(later, reasons=1)
    assert answers.score.isna().tolist() == [at == 50 for at in range(600)]
    assert answers.loc[50, ["worst_column", "reason_1"]].isna().all()
    assert model.predict(later[50:51]).score.isna().all()


def with_cell(log, cell):
    return log.assign(time=log.time.astype(str).mask(log.index == 7, cell))


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda log: with_cell(log, "noon"), {}, "has 'noon'"),
        (lambda log: with_cell(log, "2026-01-05 01:45+01:00"), {}, "Some times have a time zone"),
        (lambda log: log.assign(time=log.time[0]), {}, "never moves on"),
        (lambda log: log.assign(time=log.time.dt.strftime("%H:%M")), {}, "past midnight"),
        (lambda log: pd.concat([log.assign(unit=1), log.assign(unit=2)]), {}, "group='unit'"),
        (lambda log: log[:20], {}, "at least 30 rows"),
        (lambda log: log, {"window": 200}, "at most 75"),
        (lambda log: log.assign(unit=log.index // 10), {"group": "unit", "window": 20}, "longest stretch has 10"),
        (lambda log: log, {"time": "tme"}, "Did you mean time"),
        (lambda log: log, {"time": "", "group": "mode"}, "is for a log in time"),
    ],
)
def test_refusals_name_the_cause(plant, change, options, message):
    with pytest.raises(StraddledError, match=message):
        read(change(plant(300)), **options)
