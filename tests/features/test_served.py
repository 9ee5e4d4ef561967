"""A table means the same as a file, a frame and a request to a real server."""

import json
from urllib.request import Request, urlopen

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest

import straddled

SERVE = ("mlflow", "models", "serve", "--env-manager", "local", "-m")


def post(address, body, kind="application/json"):
    with urlopen(Request(f"{address}/invocations", body.encode(), {"Content-Type": kind})) as reply:
        return pd.DataFrame(json.load(reply, parse_constant=pytest.fail)["predictions"])


def records(table, **params):
    return (
        f'{{"dataframe_records": {table.to_json(orient="records", date_format="iso")}, "params": {json.dumps(params)}}}'
    )


def test_every_kind_of_column_scores_the_same_in_every_form(plant, server, tmp_path):
    def table_for(count, seed):
        rng = np.random.default_rng(seed)
        return plant(count, seed).assign(
            code=rng.choice(["007", "12", "350"], count), size=rng.lognormal(0, 2, count).round(5)
        )

    model = straddled.train(table_for(400, 0), categorical="code", epochs=2).model
    model.save(tmp_path / "m")
    with server(*SERVE, str(tmp_path / "m")) as address:
        for seed in range(1, 13):
            rng = np.random.default_rng(seed)
            table = table_for(int(rng.choice([1, 3, 30])), seed)
            table = table.assign(shift=table["shift"].mask(rng.random(len(table)) < 0.2, "never seen"))
            table = table.mask(rng.random(table.shape) < 0.15)[rng.permutation(table.columns)]
            table.to_csv(tmp_path / "t.csv", index=False)
            table.to_parquet(tmp_path / "t.parquet")
            expected = model.predict(table, reconstruct=True)
            for answers in [
                model.predict(tmp_path / "t.csv", reconstruct=True),
                model.predict(tmp_path / "t.parquet", reconstruct=True),
                model.predict(pd.read_csv(tmp_path / "t.csv"), reconstruct=True),
                model.predict(table.convert_dtypes().astype({"mode": "category"}), reconstruct=True),
                post(address, records(table, reconstruct=True)),
            ]:
                np.testing.assert_allclose(answers.score, expected.score, rtol=1e-6)
                for name in ("worst_column", "reconstruction_mode", "reconstruction_open"):
                    assert list(answers[name]) == list(expected[name])
            as_csv = post(address, table.to_csv(index=False), "text/csv")
            np.testing.assert_allclose(as_csv.score, expected.score, rtol=1e-6)


@pytest.mark.parametrize(
    ("file", "options", "column", "right", "wrong"),
    [
        (
            "tables/penguins_raw.csv",
            "",
            "Species",
            "Adelie Penguin (Pygoscelis adeliae)",
            "Gentoo penguin (Pygoscelis papua)",
        ),
        ("mixed/bank.csv.gz", "--label anomaly", "job", "services", "astronaut"),
    ],
)
def test_a_real_table_is_served_and_a_wrong_category_is_named(shared, store, cli, file, options, column, right, wrong):
    path = shared / "data" / file
    cli(f"train {options} --out o --data", path)
    table = pd.read_csv(path).dropna(subset=column)
    rows = table[table[column] == right][:100].assign(**{column: wrong})
    answers = mlflow.pyfunc.load_model("o/model").predict(rows)
    assert answers.is_anomaly.mean() > 0.95 and (answers.worst_column == column).mean() > 0.95
