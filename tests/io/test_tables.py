import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from straddled import StraddledError
from straddled.data.loading import load
from straddled.io import text
from straddled.io.options import ReadOptions


@pytest.fixture
def read(tmp_path):
    def read_text(content, encoding="utf-8", **options):
        (tmp_path / "t.csv").write_bytes(content.encode(encoding))
        return load(tmp_path / "t.csv", read_options=ReadOptions(**options))

    return read_text


@pytest.mark.parametrize(
    ("name", "options", "shape"),
    [
        ("skab_anomaly-free.csv", {}, (9405, 8)),
        ("skab_valve1_0.csv", {"label": "anomaly", "ignore": "changepoint"}, (1147, 8)),
        ("winequality-white.csv", {"label": "quality"}, (4898, 11)),
        ("AirQualityUCI.csv", {"missing": "-200"}, (9357, 13)),
        ("AirQualityUCI.xlsx", {"missing": "-200"}, (9357, 13)),
        ("ECG5000_TRAIN.txt", {"label": "first"}, (500, 140)),
        ("secom_x_test.csv", {"label": "y"}, (392, 590)),
        ("penguins_raw.csv", {"label": "Species", "ignore": "Sample Number"}, (344, 12)),
        ("milk-powder.csv", {"label": "labels"}, (220, 601)),
    ],
)
def test_real_tables_train_and_predict(shared, store, cli, name, options, shape):
    path = shared / "data" / "tables" / name
    flags = [part for key, value in options.items() for part in (f"--{key}", value)]
    assert "{:,} rows, {:,} features".format(*shape) in cli("train --epochs 1 --out o --data", path, *flags)
    cli("predict o/model --out p.csv", path)
    assert len(pd.read_csv("p.csv")) == shape[0]


@given(
    separator=st.sampled_from([",", ";", "\t", "|", " "]),
    decimal=st.sampled_from(".,"),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
    ending=st.sampled_from(["\n", "\r\n", "\r"]),
    title=st.sampled_from(["", "Pump 7\n\n", "Rate{s}100{s}{s}\n{s}{s}{s}\n", "# made in 2024\n"]),
    tail=st.sampled_from(["", "\n\n", "{s}{s}{s}\n", "Total{s}1{s}2{s}3\n"]),
    seed=st.integers(0, 9),
)
def test_every_way_of_saving_reads_the_same(tmp_path_factory, separator, decimal, encoding, ending, title, tail, seed):
    values = np.random.default_rng(seed).normal(size=(12, 3)).round(3) * [1, 1000, 0.5]
    values[4, 1] = np.nan
    table = pd.DataFrame(values, columns=["°C", "débit", "µm"])
    table.insert(0, "when", pd.date_range("2024-01-01 10:30", periods=12))
    content = (title + table.to_csv(sep=separator, decimal=decimal, index=False) + tail).format(s=separator)
    (path := tmp_path_factory.mktemp("t") / "t.csv").write_bytes(content.replace("\n", ending).encode(encoding))
    data = load(path)
    assert data.columns == ("°C", "débit", "µm")
    np.testing.assert_allclose(data.rows, values, rtol=1e-6)


@pytest.mark.parametrize("suffix", [".xlsx", ".parquet", ".npy", ".npz", ".txt"])
def test_other_formats(tmp_path, sensors, suffix):
    table, path = sensors(30), tmp_path / f"t{suffix}"
    {
        ".xlsx": lambda: table.to_excel(path, startrow=2, startcol=1),
        ".parquet": lambda: table.assign(at=pd.Timestamp(0)).to_parquet(path),
        ".npy": lambda: np.save(path, table),
        ".npz": lambda: np.savez(path, X=table, y=np.arange(30) % 2),
        ".txt": lambda: np.savetxt(path, table, "%12.4f", header=" ".join(table)),
    }[suffix]()
    data = load(path)
    np.testing.assert_allclose(data.rows, table, rtol=1e-6)
    assert (data.labels is not None) == (suffix == ".npz")


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "2,000", "7"], [1234.5, 2000, 7]),
        (["1.234,5", "2.000", "7"], [1234.5, 2000, 7]),
        (["1 234,5", "\N{MINUS SIGN}2,5", " 7 "], [1234.5, -2.5, 7]),
        (["$3.50", "(2.25)", "50%"], [3.5, -2.25, 0.5]),
        (["\uff11\uff12\uff0e\uff15", "\uff0d\uff13", "7"], [12.5, -3, 7]),
        (["1E3", "n/a", "+2"], [1000, np.nan, 2]),
    ],
)
def test_spellings_of_numbers(read, cells, values):
    data = read("a;b\n" + "".join(f"{cell};5\n" for cell in cells))
    np.testing.assert_allclose(data.rows[:, 0], values)


def test_an_ambiguous_comma_is_not_guessed(read):
    with pytest.raises(StraddledError, match=r"'1,234' in column 'a'.*decimal="):
        read("a;b\n1,234;5\n2,500;7\n")
    assert read("a;b\n1,234;5\n2,500;7\n", decimal="point").rows[0, 0] == 1234


def test_a_stray_cell_is_a_blank_and_is_named(read):
    data = read("a,b\n1.5,2\n2.5,ERR\n3.5,7\n0.5,1\n")
    assert data.columns == ("a", "b") and np.isnan(data.rows[1, 1])
    assert any("'ERR' in row 2" in note for note in data.notes)


def test_counters_ids_and_times_are_not_features_unless_kept(read, sensors):
    rng = np.random.default_rng(0)
    table = sensors(40).assign(
        n=range(1, 41),
        shuffled=rng.permutation(40),
        user_id=rng.integers(999, size=40),
        timestamp=1.7e9 + np.arange(40) / 2,
        created=1.7e9 + rng.random(40).cumsum(),
        seq=range(0, 400, 10),
        T=rng.normal(size=40),
        valid=rng.integers(9, size=40),
    )
    data = read(table.to_csv())
    assert data.columns == (*sensors(2).columns, "T", "valid")
    assert "Not used (a row counter): unnamed_0, n, shuffled, seq." in " ".join(data.notes)
    assert "n" in read(table.to_csv(), keep="n").columns


def test_small_changes_on_a_large_offset_survive(read):
    assert np.ptp(read("a,b\n100000000.01,1\n100000000.03,5\n").rows[:, 0]) == pytest.approx(0.02, rel=1e-4)


@pytest.mark.parametrize("bad", ["1.5,2", "1.5,2,x,4", '1.5,2,"never closed'])
def test_a_bad_line_is_named_in_any_block(read, monkeypatch, bad):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 4000)
    lines = ["a,b,note", *(f"{row}.5,{row % 7},fine" for row in range(3000))]
    lines[2500] = bad
    with pytest.raises(StraddledError, match="Line 2,501"):
        read("\n".join(lines))


def test_blocks_respect_quoted_lines_and_a_late_accent(read, monkeypatch):
    monkeypatch.setattr(text, "BLOCK_CHARACTERS", 4000)
    content = "a,b,note\n" + "".join(f'{row}.5,{row % 7},"two\nlines"\n' for row in range(5000)) + "1.5,2,café\n"
    data = read(content, "cp1252", label="note")
    assert len(data.rows) == 5001 and data.labels[-1] == "café"


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("t.csv", lambda path: path.write_text(""), "is empty"),
        ("t.csv", lambda path: path.write_text("a,b\n"), "no rows"),
        ("t.csv", lambda path: path.write_text("a,b\n1,2\n3,inf\n"), "infinite or huge value in row 2 of column 'b'"),
        ("t.npy", lambda path: np.save(path, np.full((4, 2), np.nan)), "no numeric column"),
        ("t.npy", lambda path: np.save(path, np.zeros((0, 2))), "shape (0, 2)"),
        ("t.npy", lambda path: np.save(path, np.zeros((2, 100_001), bool)), "limits are 100,000 columns"),
        ("t.npy", lambda path: np.save(path, np.array([[{}]])), "plain numbers"),
        ("t.npz", lambda path: np.savez(path, a=np.eye(3), b=np.eye(3)), "holds the arrays a, b"),
        ("t.pkl", lambda path: pd.DataFrame().to_pickle(path), "is a pickle"),
        ("t.xlsx", lambda path: path.write_text("no workbook"), "cannot be read"),
        ("t.parquet", lambda path: path.write_text("PAR1"), "cannot be read"),
        ("t.csv", lambda path: None, "There is no file"),
    ],
)
def test_bad_files_are_refused_with_the_cause(tmp_path, name, write, message):
    write(tmp_path / name)
    with pytest.raises(StraddledError, match=re.escape(message)):
        load(tmp_path / name)


BODY = "".join(f"{time}:30,{time % 5}.5,{time % 3}.25,{time % 4}.75\n" for time in range(11, 21))


@pytest.mark.parametrize(
    ("content", "columns", "count"),
    [
        ("t,a,b,c\n10:00,ERR,ERR,ERR\n" + BODY, "abc", 11),
        (",a,b,c\ns,m,kg,K\n" + BODY, "abc", 10),
        ("10:00,1.5,ERR,2.5\n" + BODY, "123", 11),
        ("nan,nan,nan,nan\n" + BODY, "123", 11),
        ("country,1990,2000,2010\n" + BODY, ["1990", "2000", "2010"], 10),
        ("t,a,b,c\nAverage,1,2,3\n" + BODY + "Average,1,2,3\n", "abc", 12),
        ("when,a\n1 Jan 2020 10:00,5.1\n2 Jan 2020 10:00,4.2\n", "a", 2),
    ],
)
def test_rows_at_the_edges_are_not_mistaken(read, content, columns, count):
    data = read(content)
    assert (data.columns, len(data.rows)) == (tuple(columns), count)


@pytest.mark.parametrize("cell", ['"cut', '"'])
def test_two_stray_quotation_marks_do_not_swallow_rows(read, cell):
    with pytest.raises(StraddledError, match="Line 12 opens a quotation"):
        read(f"t,a,b,c\n{BODY}{cell},1,2,3\n{BODY}{cell},1,2,3\n{BODY}")


def test_a_missing_code_with_a_comma_is_not_guessed(read):
    with pytest.raises(StraddledError, match="ambiguous"):
        read(BODY, missing="-999,9")
