from pathlib import Path

import polars as pl
import pytest

from netrep.datasets.columns import choose_features, select_features
from netrep.datasets.nsl_kdd import FEATURES, read_nsl_kdd
from netrep.datasets.table import read_table
from netrep.errors import NetrepError

CLEAN = "bytes,rate,service,label\n1200,0.5,web,normal\n7,12.25,dns,dos\n"
ROWS = [(1200, 0.5, "web", "normal"), (7, 12.25, "dns", "dos")]


def read(content, **settings):
    Path("t.csv").write_text(content, newline="")
    return read_table(Path("t.csv"), **{"label": "Label", "text": [], "decimal": None} | settings)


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
    assert read('x,label\n"1,200",a\n', decimal=",")["x"].to_list() == [1.2]
    assert read('x,label\n"1,200",a\n', decimal=".")["x"].to_list() == [1200]
    assert read("x,label\n6,a\nicmp,b\n", text=["X"])["x"].to_list() == ["6", "icmp"]


def test_parquet_gives_what_csv_gives(here):
    pl.read_csv(CLEAN.encode()).rename(str.upper).write_parquet("t.parquet")
    assert read_table(Path("t.parquet"), "label", [], None).drop("file").rows() == ROWS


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


def test_nsl_kdd_gives_41_features_and_families_but_no_difficulty(here):
    row = "0,tcp,http,SF," + "1," * 37
    Path("k.txt").write_text(f"{row}normal,21\n{row}mscan,7\n")
    table = read_nsl_kdd(Path("k.txt"))
    assert table["label"].to_list() == ["normal", "probe"]
    assert list(choose_features([table], "strict", [], [])[0]) == FEATURES
    assert len(FEATURES) == 41

    Path("k.txt").write_text(f"{row}normal,21\n{row}normal,21\n{row[:30]}")
    with pytest.raises(NetrepError, match=r"line 3.*cut"):
        read_nsl_kdd(Path("k.txt"))


@pytest.mark.parametrize(
    ("name", "published"),
    [
        ("KDDTrain+.txt", {"normal": 67343, "dos": 45927, "probe": 11656, "r2l": 995, "u2r": 52}),
        ("KDDTest+.txt", {"normal": 9711, "dos": 7458, "probe": 2421, "r2l": 2754, "u2r": 200}),
    ],
)
def test_real_nsl_kdd_has_the_published_counts(real_data, name, published):
    table = read_nsl_kdd(real_data("nsl-kdd") / name)
    assert dict(table["label"].value_counts().iter_rows()) == published
