import bz2
import gzip
import lzma
import random
import zipfile
from pathlib import Path

import polars as pl
import pytest

from netrep.datasets import table as reader
from netrep.datasets.columns import choose_features, select_features
from netrep.errors import NetrepError
from netrep.io import delimited

CLEAN = "bytes,rate,service,label\n1200,0.5,web,normal\n7,12.25,dns,dos\n"
ROWS = [(1200, 0.5, "web", "normal"), (7, 12.25, "dns", "dos")]


def read(content, **settings):
    Path("t.csv").write_text(content, newline="")
    return read_file("t.csv", **settings)[0]


def read_file(name, **settings):
    facts = reader.run(Path(), name, **{"label": "Label", "text": [], "decimal": None} | settings)
    return pl.read_parquet("flows.parquet"), facts


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
        CLEAN.replace("1200", '"1,200"'),
        CLEAN.replace("1200", "0x4B0").replace("0.5", "50%"),
        CLEAN.replace(",", " , ").replace("web", "WEB").replace("bytes", "Bytes"),
        "Flows, by label\n\n" + CLEAN,
        "Label,,,\n,,,\n" + CLEAN.replace("\n7", "\n\n,,,\n7") + "\n\n",
        CLEAN.replace("\n7", "\nbytes,rate,service,label\n7"),
        "label,service,rate,bytes\nnormal,web,0.5,1200\ndos,dns,12.25,7",
    ],
)
def test_a_table_reads_the_same_however_it_is_saved(here, text):
    assert read(text).select("bytes", "rate", "service", "label").rows() == ROWS


def test_missing_and_infinite_cells_leave_a_column_numeric(here):
    table = read("x,label\n1,a\n,a\nN/A,a\nInfinity,a\n-1,a\n")
    assert table["x"].to_list() == [1, None, None, float("inf"), -1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("label", "lable"), "no column 'Label'.*did you mean 'lable'"),
        (CLEAN + "12 kB,1,web,dos\n", "line 4: '12 kB' stands among the numbers of column 'bytes'"),
        ('x,label\n"1,200",a\n5,b\n', "line 2: '1,200' may have a decimal or a thousands mark"),
        ("x;label\n1.200;a\n5;b\n", "line 2: '1.200' may have a decimal or a thousands mark"),
        (CLEAN + "1,2,web,dos,extra\n", "too many cells"),
        ("bytes,label\n", "has no rows"),
        ("\n\n", "has no rows"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(here, text, message):
    with pytest.raises(NetrepError, match=message):
        read(text)


def test_settings_settle_what_is_ambiguous(here):
    assert read('x,label\n"1,200",a\n', decimal=",")["x"].to_list() == pytest.approx([1.2])
    assert read('x,label\n"1,200",a\n', decimal=".")["x"].to_list() == [1200]
    assert read("x,label\n6,a\nicmp,b\n", text=["X"])["x"].to_list() == ["6", "icmp"]


def test_parquet_gives_what_csv_gives(here):
    pl.read_csv(CLEAN.encode()).rename(str.upper).write_parquet("t.parquet")
    assert read_file("t.parquet")[0].drop("file").rows() == ROWS


WIDE = (
    "id,Flow ID,Src IP,Src Port,Dst Port,Timestamp,peer,seen,Flow Duration,attack_cat,Label\n"
    "1,a-b,10.0.0.1,4000,80,14/02/2018 08:31:01,10.1.1.1,2018-02-14,5,dos,1\n"
)


@pytest.mark.parametrize(
    ("protocol", "settings", "expected"),
    [
        ("strict", ([], []), "dst_port flow_duration"),
        ("strict", (["Dst Port"], ["peer"]), "peer flow_duration"),
        ("paper", ([], []), "src_ip src_port dst_port timestamp peer seen flow_duration"),
    ],
)
def test_identifiers_and_other_labels_are_no_features(here, protocol, settings, expected):
    table = read(WIDE)
    features, _ = choose_features([table], protocol, *settings)
    assert select_features(table, features).columns == expected.split()


def test_an_identifier_that_is_kept_stays_a_number(here):
    table = read(WIDE)
    assert choose_features([table], "paper", [], [])[0]["src_port"] == pl.Float32


def test_columns_match_by_name_and_one_that_some_files_lack_is_left_out(here):
    tables = [read("a,b,c,label\n1,2,3,x\n"), read("label,b,a\nx,4,5\n")]
    features, left_out = choose_features(tables, "strict", [], [])
    assert select_features(tables[1], features).rows() == [(5, 4)]
    assert left_out == {"not in every file": ["c"]}


def test_a_misspelt_drop_suggests_the_column(here):
    with pytest.raises(NetrepError, match="did you mean 'rate'"):
        choose_features([read(CLEAN)], "strict", ["rtae"], [])


@pytest.mark.parametrize("suffix", [".gz", ".bz2", ".xz", ".zip"])
def test_a_packed_table_reads_the_same_and_a_cut_one_is_refused(here, suffix):
    path = Path(f"t.csv{suffix}")
    if suffix == ".zip":
        with zipfile.ZipFile(path, "w") as archive:
            archive.writestr("t.csv", CLEAN)
    else:
        path.write_bytes({".gz": gzip, ".bz2": bz2, ".xz": lzma}[suffix].compress(CLEAN.encode()))
    assert read_file(str(path))[0].drop("file").rows() == ROWS
    path.write_bytes(path.read_bytes()[:-12])
    with pytest.raises(NetrepError, match="Cannot read"):
        read_file(str(path))


@pytest.mark.parametrize("block", [1, 40, 1 << 24])
def test_blocks_of_any_size_give_the_same_rows_and_count_the_rest(here, monkeypatch, block):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", block)
    header, early = "n,late,note,label\n", "1,,x,a\n" * 9
    Path("t.csv").write_text(
        f'Title\n{header}{early}\n,,,\n{header}0x10,ftp,"two\nlines",b\n3,ssh,x,a'
    )
    table, facts = read_file("t.csv")
    assert table.drop("file")[8:].rows() == [
        (1, None, "x", "a"),
        (16, "ftp", "two\nlines", "b"),
        (3, "ssh", "x", "a"),
    ]
    assert facts == {
        "rows": 11,
        "skipped": {"line above the table": 1, "empty row": 2, "repeated header": 1},
    }


def test_a_stray_word_is_refused_even_in_a_block_of_its_own(here, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_BYTES", 1)
    with pytest.raises(NetrepError, match="line 4: 'lots' stands among the numbers"):
        read(CLEAN + "lots,1,web,dos\n")


def test_a_second_header_in_another_order_is_refused(here):
    with pytest.raises(NetrepError, match="line 4 starts a table with other columns"):
        read(CLEAN + "rate,bytes,service,label\n0.5,7,web,dos\n")


def test_an_endless_row_is_refused(here):
    with pytest.raises(NetrepError, match="more than 4 MB"):
        read(CLEAN + '1,2,"' + "x\n" * 15_000_000)


@pytest.mark.parametrize("seed", range(20))
def test_random_tables_come_back_as_they_were_written(here, monkeypatch, seed):
    draw = random.Random(seed)
    monkeypatch.setattr(delimited, "BLOCK_BYTES", draw.choice([64, 1 << 24]))
    words = ["a,b", "c;d", 'e"f', "g\nh", "i|j", "k\tl", "\u00e9"]
    frame = pl.DataFrame(
        {
            "x": [draw.choice([None, draw.randint(-999, 999) / 4]) for _ in range(60)],
            "word": ["plain"] * 30 + draw.choices(words, k=30),
            "label": draw.choices("ab", k=60),
        }
    )
    separator, ending = draw.choice(",;\t|"), draw.choice(["\n", "\r\n"])
    frame.write_csv("t.csv", separator=separator, line_terminator=ending, include_bom=seed % 2 == 0)
    assert read_file("t.csv")[0].drop("file").rows() == frame.rows()
