"""Each part finds a kind of anomaly that it was added for."""

import numpy as np
import pandas as pd

import straddled


def test_a_value_in_a_gap_of_its_column_is_flagged_and_named():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(2200, 4))).add_prefix("x").assign(dial=10.0 * rng.integers(5, size=2200))
    answers = straddled.train(table[:2000], jobs=1).model.predict(table[2000:].assign(dial=23.0))
    assert answers.is_anomaly.mean() > 0.9 and (answers.worst_column == "dial").mean() > 0.9


def test_a_common_level_in_wrong_company_is_flagged_and_named():
    rng = np.random.default_rng(0)
    month = rng.integers(6, size=3300)
    noise = {f"kind{place}": rng.choice(list("abcde"), 3300) for place in range(8)}
    rates = {f"rate{place}": rng.permutation(6)[month] + 0.1 * rng.normal(size=3300) for place in range(3)}
    table = pd.DataFrame({"month": np.array(list("JFMASO"))[month], **noise, **rates})
    model = straddled.train(table[:3000], jobs=1).model
    answers = model.predict(table[3000:].query("month != 'J'").assign(month="J"))
    assert answers.is_anomaly.mean() > 0.9 and (answers.worst_column == "month").mean() > 0.9
    assert model.predict(table[3000:]).is_anomaly.mean() < 0.03


def test_a_level_is_the_same_however_unicode_composes_it(sensors):
    table = sensors(300).assign(site=["Orl\u00e9ans", "Lyon"] * 150)
    model = straddled.train(table, epochs=0).model
    decomposed = table.assign(site=table.site.str.normalize("NFD"))
    pd.testing.assert_frame_equal(model.predict(decomposed), model.predict(table))
