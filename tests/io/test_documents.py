import pandas as pd
import pytest

from straddled import StraddledError
from straddled.io.documents import read_documents

TABLE = pd.DataFrame({"No": [1, 2, 3], "Body": ['a; "b", c\n\nd', "", "café\tcrème"], "Topic": ["x", "y", "x"]})


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("t.csv", lambda path: TABLE.to_csv(path, index=False)),
        ("t.txt", lambda path: TABLE.to_csv(path, sep="\t", encoding="utf-16")),
        ("t.CSV", lambda path: path.write_text(f"Posts, 2026\n\n{TABLE.to_csv(sep=';')};;;\n\n", encoding="cp1252")),
        ("t.parquet", TABLE.to_parquet),
        ("t.xlsx", lambda path: TABLE.to_excel(path, startrow=2)),
        ("t.jsonl", lambda path: TABLE.to_json(path, orient="records", lines=True)),
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(tmp_path, name, write):
    write(tmp_path / name)
    found = read_documents(tmp_path / name, "body", "no", "TOPIC")
    assert (found.texts, found.ids, found.labels) == (list(TABLE.Body), ["1", "2", "3"], list(TABLE.Topic))


def test_in_a_tsv_with_a_row_on_each_line_a_stray_quotation_mark_is_text(tmp_path):
    texts = ['"oar', "sail", 'mast"', '"Aye," she said']
    lines = ["Posts", "", "id\ttext", *(f"{at}\t{text}" for at, text in enumerate(texts)), '4\t"a ""keel"""']
    (tmp_path / "t.tsv").write_bytes("\r\n".join(lines).encode())
    assert read_documents(tmp_path / "t.tsv").texts == [*texts, 'a "keel"']


def test_a_lone_column_may_hold_tabs_and_lines(tmp_path):
    TABLE[["Body"]].to_csv(tmp_path / "t.csv", index=False)
    assert read_documents(tmp_path / "t.csv", "body").texts == list(TABLE.Body)


def test_a_folder_gives_paths_and_subfolders_and_skips_what_is_not_text(tmp_path):
    (tmp_path / "boats").mkdir()
    files = {"boats/1": "crème brûlée à la voile".encode("cp1252"), "a.txt": "oar".encode("utf-16"), ".hidden": b"x"}
    for name, content in (files | {"b.png": b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1"}).items():
        (tmp_path / name).write_bytes(content)
    found = read_documents(tmp_path)
    assert (found.ids, found.labels) == (["a.txt", "boats/1"], ["", "boats"])
    assert found.texts == ["oar", "crème brûlée à la voile"] and "b.png" in found.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("id,body\n1,oar\n", "Choose from: id, body.*text="),
        ("id,text\n1,oar, sail\n", "Row 1 .* 3 cells"),
        ('id,text\n1,"oar\n2,sail\n', "quotation mark"),
        ("id,text\n", "no rows"),
        ("kind,body\ntext,oar\nimage,sail\n", "Choose from: kind, body"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(tmp_path, content, message):
    (tmp_path / "t.csv").write_text(content)
    with pytest.raises(StraddledError, match=message):
        read_documents(tmp_path / "t.csv")
