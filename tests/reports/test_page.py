from html.parser import HTMLParser
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import straddled
from straddled import StraddledError
from straddled.reports.trace import MOST_STRETCHES, Trace

STORED = Path(__file__).parents[1] / "stored"
MARKUP = '<img src="x">{{ 1 + 1 }}</td>'


class Parsed(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags = set()
        self.attributes = set()
        self.text = ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= dict(attributes).keys()

    def handle_data(self, text):
        self.text += text


@pytest.fixture(scope="module")
def model(sensors):
    return straddled.train(sensors(800).assign(**{MARKUP: ["on", "off"] * 400}), epochs=5).model


def test_the_page_has_the_share_the_reasons_and_the_drift_and_text_stays_text(model, sensors, tmp_path):
    table = sensors(300, seed=1).assign(**{MARKUP: "on", "note": f"<b>{MARKUP}"})
    table.loc[41, "heat"] = 250
    table.loc[99, MARKUP] = "<script>"
    answers = model.predict(table, report=tmp_path / "r.html")
    page = Parsed(tmp_path / "r.html")
    assert f"{answers.is_anomaly.sum()} of 300 rows flagged" in page.text
    assert "heat is 250, expected" in page.text and "more often on" in page.text
    assert f"{MARKUP} is <script>, expected" in page.text and f"note: <b>{MARKUP}" in page.text
    assert "svg" in page.tags and not page.tags & {"img", "script", "link"} and not page.attributes & {"src", "href"}


def test_the_page_is_the_same_when_reasons_are_asked_for(model, sensors, tmp_path):
    table = sensors(50, seed=1).assign(**{MARKUP: "on"})
    model.predict(table, report=tmp_path / "plain.html")
    model.predict(table, reasons=2, report=tmp_path / "asked.html")
    assert Parsed(tmp_path / "asked.html").text == Parsed(tmp_path / "plain.html").text


def test_the_page_does_not_grow_with_the_rows_or_their_text(model, sensors, tmp_path):
    table = sensors(30_000, seed=1).assign(**{MARKUP: "on", "note": "long " * 200})
    model.predict(table, top=1, report=tmp_path / "r.html")
    assert (tmp_path / "r.html").stat().st_size < 120_000


@pytest.mark.parametrize("count", [1, 2])
@pytest.mark.parametrize("value", [1.0, np.nan, np.inf])
def test_a_table_with_next_to_nothing_has_a_page(model, tmp_path, count, value):
    model.predict(pd.DataFrame(value, range(count), model.columns), report=tmp_path / "r.html")
    assert "nan" not in (tmp_path / "r.html").read_text(encoding="utf-8")


def test_a_report_replaces_only_a_report(cli, tmp_path):
    page = tmp_path / "r.html"
    for _ in range(2):
        cli("predict", STORED / "model", STORED / "rows.csv", "--report", page)
    assert "expected" in Parsed(page).text
    page.write_text("<p>Mine</p>")
    assert "is no report" in cli("predict", STORED / "model", STORED / "rows.csv", "--report", page, fails=True)
    assert page.read_text() == "<p>Mine</p>"
    with pytest.raises(StraddledError, match=r"ending in \.html"):
        straddled.load(STORED / "model").predict(STORED / "rows.csv", report=tmp_path / "r.csv")


@given(st.lists(st.integers(1, 3000), min_size=1, max_size=6))
def test_a_trace_sums_up_each_stretch_however_the_rows_arrive(lengths):
    scores = np.random.default_rng(0).normal(size=sum(lengths))
    scores[::7] = np.nan
    trace = Trace()
    for part in np.split(scores, np.cumsum(lengths)[:-1]):
        trace.add(part, part > 1)
    groups = pd.Series(scores).groupby(np.arange(len(scores)) // trace.step)
    expected = [groups.min(), groups.max(), groups.sum(), groups.count(), groups.agg(lambda each: (each > 1).sum())]
    np.testing.assert_allclose(trace.stretches, expected, atol=1e-9)
    assert len(groups) <= MOST_STRETCHES
