"""Files as loggers, instruments and people write them. Each holds the same table, among other things."""

import csv

import numpy as np
import openpyxl
import pandas as pd
import pytest

from straddled import StraddledError
from straddled.data.loading import load
from straddled.io import body, footers, text
from straddled.io.options import ReadOptions
from straddled.io.tables import FileTable

VALUES = (np.random.default_rng(0).normal(size=(40, 3)) * [3, 0.2, 1] + [30, 4, 7]).round(2)
NAMES = ("flow", "press", "load")


def rows(form="{},{},{}", chosen=slice(None)):
    lines = [form.format(*row, t=f"2025-04-01 00:{at:02}:00", n=at) + "\n" for at, row in enumerate(VALUES)]
    return "".join(lines[chosen])


HEADER = "flow,press,load\n"
TIMED = "{t},{},{},{}"
EARLY = slice(25)
LATE = slice(25, None)
STATION = '"TOA5","Field2","CR300","4417","CR300.Std.10","CPU:met.CR3","2871","TenMin"\n'
LOGGER = STATION + '"TIMESTAMP","RECORD","flow","press","load"\n"TS","RN","l/s","bar","A"\n"","","Avg","Avg","Avg"\n'
SETTINGS = "".join(f"Setting {at},{at * 1.5}\n" for at in range(300))
FORMS = {
    "station line": LOGGER + rows('"{t}",{n},{},{},{}'),
    "logger restarted": LOGGER + rows('"{t}",{n},{},{},{}', EARLY) + LOGGER + rows('"{t}",{n},{},{},{}', LATE),
    "comments": "# Logger 7\n# Rate, 10, Hz\n# gain,1.0,2.5\n" + HEADER + rows(),
    "wordy comment": "# Site, north, roof\n" + HEADER + rows(),
    "header as a comment": "# Site, north, roof\n# flow,press,load\n" + rows(),
    "header against its mark": "#flow,press,load\n" + rows(),
    "names and units as comments": "#flow press load\n#l/s bar A\n" + rows("{}  {}  {}"),
    "per cent comments": "% Model: pipe\n% Nodes: 40\n% flow   press   load\n" + rows("{}   {}   {}"),
    "comments between": HEADER + "# started, 1, 2\n" + rows(chosen=EARLY) + "# paused\n# at,5,6\n" + rows(chosen=LATE),
    "settings": "Rate,100\nOperator,Ann\nGain,2.5\n" + HEADER + rows(),
    "long settings": SETTINGS + "\n" + HEADER + rows(),
    "padded settings": SETTINGS.replace("\n", ",\n") + ",,\n" + HEADER + rows(),
    "table of settings": "Channel,Gain,Offset\n1,1.0,0.5\n2,2.0,0.1\n3,2.0,0.1\n\n" + HEADER + rows(),
    "settings close above": "gain,offset,rate\n1.0,2.5,10\n" + HEADER + rows(),
    "sections": "[Header]\nRate=10\nUser=Ann Lee\n[Data]\nflow;press;load\n" + rows("{};{};{}") + "[End]\n",
    "settings by channel": "Channels\t3\nSamples\t40\t40\t40\nDate\t2025/04/01\t2025/04/01\t2025/04/01\n"
    "Unit\tVolts\tVolts\tVolts\nDelta\t0.1\t0.1\t0.1\n***End***\nX\tflow\tpress\tload\tComment\n"
    + rows("{n}\t{}\t{}\t{}"),
    "units above": "l/s,bar,A\n" + HEADER + rows(),
    "units after a gap": HEADER + "\n(l/s),(bar),(1)\n" + rows(),
    "descriptions": HEADER + "Inlet flow,Line pressure,Motor load\n" + rows(),
    "ruled": "Report of 1 April 2025\n\nflow  press  load\n----- ------ ----\n" + rows("{}  {}  {}") + "\n(40 rows)\n",
    "barred": "| flow | press | load |\n|---|---|---|\n" + rows("| {} | {} | {} |"),
    "hint for Excel": "sep=;\nflow;press;load\n" + rows("{};{};{}").replace(".", ","),
    "plot title": '"Plot Title: 2041"\n"#","Date Time",flow,press,load,"Stopped"\n' + rows("{n},{t},{},{},{},"),
    "events": "at," + HEADER + rows(TIMED, EARLY) + "2025-04-01 00:24:30,Door opened\nReset\n" + rows(TIMED, LATE),
    "statistics": "id," + HEADER + rows("S{n},{},{},{}") + "Mean,30,4,7\nSD,3,.2,1\nMin,24,3,5\nMax,36,5,9\n",
    "odd statistics": "id," + HEADER + rows("S{n},{},{},{}") + ",,,\nn,40,40,40\nSkew,0,0,0\nStd. Dev.,3,1,1\n",
    "described": "at," + HEADER + rows(TIMED) + "count,40,40,40\nmean,3,4,7\n25%,2,3,6\nmax,9,9,9\n",
    "notes below": "at," + HEADER + rows(TIMED) + "\nSource: the lab\nExported by,Ann\nEnd of file\n\x1a",
    "padded notes": "id," + HEADER + rows("S{n},{},{},{}") + ",,,\nTotal,1,2,3\nSource: the lab,,,\n",
    "appended": HEADER + rows(chosen=EARLY) + HEADER + rows(chosen=LATE),
    "reordered": HEADER + rows(chosen=EARLY) + "load,flow,press\n" + rows("{2},{0},{1}", LATE),
    "reordered early": HEADER + rows(chosen=slice(2)) + "\nload,flow,press\n" + rows("{2},{0},{1}", slice(2, None)),
    "appended whole": "".join(
        f"Export {day}\nat,{HEADER}s,l/s,bar,A\n{rows(TIMED, part)}Total,1,2,3\n"
        for day, part in enumerate([EARLY, LATE])
    ),
    "appended with marks": f"\ufeff{HEADER}{rows(chosen=EARLY)}\ufeffload,flow,press\n{rows('{2},{0},{1}', LATE)}",
    "exclamation marks": "! Analyser\n! flow press load\n" + rows("{} {} {}"),
    "ragged end": "n,flow,press,load,Halt\n"
    + rows("{n},{},{},{}", slice(39))
    + rows("{n},{},{},{},Yes", slice(39, 40)),
    "pages": "".join(
        f"Report\n\nflow  press  load\n--- --- ---\n{rows('{}  {}  {}', part)}\f" for part in (EARLY, LATE)
    ),
    "subtotals": "id," + HEADER + "".join(rows("S{n},{},{},{}", part) + "Subtotal,7,1,2\n" for part in (EARLY, LATE)),
    "statistics on top": "id," + HEADER + "Min,1,2,3\nMax,4,5,6\n" + rows("S{n},{},{},{}"),
    "statistics in French": "at," + HEADER + rows(TIMED) + "Moyenne,1,2,3\nEcart-type,1,1,1\n",
    "settings below": "id," + HEADER + rows("S{n},{},{},{}") + "\nRecords,40\nStopped,2025-01-01\n",
    "numbered ids": "id," + HEADER + rows("#{n},{},{},{}"),
}
ONLY_AS_TEXT = ("appended with marks", "events", "settings below")  # in a sheet, any line is a row of the full width


@pytest.fixture
def read(tmp_path):
    def read_text(content, saved_as="utf-8", **options):
        (tmp_path / "t.dat").write_bytes(content.encode(saved_as))
        return load(tmp_path / "t.dat", read_options=ReadOptions(**options))

    return read_text


@pytest.fixture
def cells(tmp_path):
    """The table that is found, whatever the roles of its columns."""

    def found(content, **options):
        (tmp_path / "t.csv").write_text(content)
        return pd.concat(FileTable(tmp_path / "t.csv", ReadOptions(**options)).blocks(skip_empty=False))

    return found


def assert_is_the_table(data):
    assert data.columns == NAMES
    np.testing.assert_allclose(data.rows, VALUES, rtol=1e-6)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("in_small_blocks", [False, True])
def test_the_table_is_found(read, monkeypatch, form, in_small_blocks):
    if in_small_blocks:
        monkeypatch.setattr(text, "BLOCK_CHARACTERS", 1)
        monkeypatch.setattr(text, "CHARACTERS_PER_COLUMN", 15)
    assert_is_the_table(read(FORMS[form]))


@pytest.mark.parametrize(
    "form", ["station line", *(name for name in FORMS if HEADER in FORMS[name] and name not in ONLY_AS_TEXT)]
)
def test_it_is_found_in_a_sheet(tmp_path, form):
    book = openpyxl.Workbook()
    for row in csv.reader(FORMS[form].removesuffix("\x1a").splitlines()):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    assert_is_the_table(load(tmp_path / "t.xlsx"))


@pytest.mark.parametrize("width", range(1, 10))
def test_a_station_line_is_no_header_at_any_width(read, width):
    names = [f"T{at}" for at in range(width)]
    above = f"{STATION}TIMESTAMP,RECORD,{','.join(names)}\nTS,RN{',degC' * width}\n,{',Avg' * width}\n"
    data = read(above + rows("{t},{n}" + ",{0}" * width))
    assert (data.columns, len(data.rows)) == (tuple(names), 40)


def test_the_space_in_a_time_is_no_separator(read):
    data = read(rows(TIMED))
    assert data.columns == ("1", "2", "3")
    np.testing.assert_allclose(data.rows, VALUES, rtol=1e-6)


def test_ordinary_rows_are_not_looked_at_one_by_one(read, monkeypatch):
    looked_at = []
    monkeypatch.setattr(body, "row_at", lambda batch, at: looked_at.append(at) or footers.row_at(batch, at))
    read(HEADER + rows() + rows("{0},NaN,NaN"))
    read("0,1,2\n" + rows("0,{1},{2}"))
    assert not looked_at


def test_what_is_skipped_is_named(read):
    assert "'Mean', 'SD', 'Min', 'Max'" in " ".join(read(FORMS["statistics"]).notes)
    assert "Door opened" in " ".join(read(FORMS["events"]).notes)


@pytest.mark.parametrize("last", ["Max", "SD", "N"])
def test_a_last_row_with_such_a_name_is_data(read, last):
    assert len(read("who," + HEADER + rows("p{n},{},{},{}") + f"{last},1,2,3\n").rows) == 41


@pytest.mark.parametrize("failed", ["ERR,ERR,ERR", "OVER,OVER,LOW", "ERR,4.5,7.5"])
@pytest.mark.parametrize("at", [2, 39])
def test_a_failed_reading_is_neither_header_nor_footer(read, failed, at):
    data = read(HEADER + rows(chosen=slice(at + 1)) + failed + "\n" + rows(chosen=slice(at + 1, None)))
    assert (data.columns, len(data.rows)) == (NAMES, 41)


@pytest.mark.parametrize("index_name", ["Date", None])
@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_header_of_two_rows_names_columns_as_the_frame_does(tmp_path, index_name, suffix):
    columns = pd.MultiIndex.from_product([["Close", "Volume"], ["AAA", "BBB"]], names=["Price", "Ticker"])
    index = pd.date_range("2025-01-01", periods=40, name=index_name)
    frame = pd.DataFrame(np.column_stack([VALUES, VALUES[::-1, 0]]), index, columns)
    (frame.to_csv if suffix == ".csv" else frame.to_excel)(tmp_path / f"t{suffix}")
    data = load(tmp_path / f"t{suffix}")
    assert data.columns == load(frame).columns == ("Close_AAA", "Close_BBB", "Volume_AAA", "Volume_BBB")
    assert data.digest == load(frame).digest


def test_a_second_table_is_not_read_as_the_first(read):
    content = "x,y,z\n" + rows("{2},{2},{2}") + "\n" + HEADER + rows()
    with pytest.raises(StraddledError, match=r"second table.*header_line="):
        read(content)
    assert_is_the_table(read(content, header_line=43))
    assert len(read(content, header_line=1).rows) == 40


def test_the_header_line_counts_the_rows_of_a_sheet(tmp_path):
    pd.DataFrame(VALUES, columns=[5, 1, 3]).to_excel(tmp_path / "t.xlsx", startrow=3, index=False)
    data = load(tmp_path / "t.xlsx", read_options=ReadOptions(header_line=4))
    assert (data.columns, len(data.rows)) == (("5", "1", "3"), 40)


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("above", ["", "Survey of 2024\n\n", "# made{0}by{0}hand\n"])
def test_a_table_of_categories_alone(cells, separator, above):
    table = pd.DataFrame({"cap colour": ["dark red", "blue"] * 9, "size": ["s", "m", "l"] * 6, "edible": "yes"})
    found = cells(above.format(separator) + table.to_csv(sep=separator, index=False))
    assert found.to_dict("list") == table.to_dict("list")
    assert cells(table.to_csv(sep=separator, index=False, header=False)).shape == (18, 3)


def test_detection_limits_are_read_as_the_limit(read):
    data = read("lead,zinc\n0.35,>500\n<0.05,53.5\n< 0.05,44.5\n≤0.1,>=500\n")
    np.testing.assert_allclose(data.rows, [[0.35, 500], [0.05, 53.5], [0.05, 44.5], [0.1, 500]])
    assert "'lead': read 3 cells that begin with < or > as the limit" in " ".join(data.notes)


def test_a_bank_statement(read):
    data = read('amount,balance\n$(12.50),5.00 DR\n$40.10,9.10 CR\n"($1,200.00)",$3.00Dr\n')
    np.testing.assert_allclose(data.rows, [[-12.5, -5], [40.1, 9.1], [-1200, -3]])


def test_words_as_missing_codes(read):
    data = read("MM,wave\n1.5,MM\n2.5,MM\n0.5,No Data\n3.5,2.5\n-9,mm\n4.5,1.5\n", missing="MM -9, No Data")
    assert data.columns == ("MM", "wave")
    assert np.isnan(data.rows).sum(axis=0).tolist() == [1, 4]


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("shift_jis", "温度,圧力,電流"),
        ("shift_jis", "トルク,b,c"),
        ("gbk", "温度,压力,电流"),
        ("euc_kr", "온도,압력,전류"),
        ("cp1251", "Расход,Напор,Ток"),
    ],
)
def test_another_script_asks_for_its_encoding(read, encoding, names):
    with pytest.raises(StraddledError, match="encoding="):
        read(f"{names}\n{rows()}", encoding)
    assert read(f"{names}\n{rows()}", encoding, encoding=encoding).columns == tuple(names.split(","))


def test_an_unknown_encoding_is_refused():
    with pytest.raises(StraddledError, match="Did you mean shift_jis"):
        ReadOptions(encoding="shift_jiz")


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("logger-5col.dat", (40, 3)),
        ("comment-preamble.csv", (40, 3)),
        ("summary-footer.csv", (40, 4)),
        ("appended-reordered.csv", (80, 3)),
        ("two-row-header.csv", (40, 4)),
        ("detection-limits.csv", (40, 5)),
    ],
)
def test_reported_files(shared, name, shape):
    data = load(shared / "cases" / name)
    assert (len(data.rows), len(data.columns)) == shape
