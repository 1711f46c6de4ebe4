"""New tables and captures as they really come, and the files that scoring must not replace."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from conftest import BEST, invoke, one_study, run_study, table, toy_table
from packets import ethernet, pcap, udp

import netrep
from netrep.errors import NetrepError


@pytest.fixture
def new(here):
    """Trains on a table with positive numbers, and gives 40 more of its rows."""
    frame = toy_table("t.csv", 640).with_columns(pl.col("size", "noise").exp().round(2) + 1)
    frame[:600].write_csv("t.csv")
    run_study(one_study(table("t.csv")))
    return frame[600:]


def scored(text, name="new.csv"):
    Path(name).write_text(text)
    return invoke("score", BEST, name, "-o", "s.csv")


def test_a_file_without_usable_values_is_refused_even_among_good_ones(new):
    new.write_csv("good.csv")
    for blank in (
        new.with_columns(size=None, noise=None, service=None),
        new.with_columns(size=pl.lit("-"), noise=pl.lit("N/A")),
    ):
        blank.write_csv("blank.csv")
        with pytest.raises(NetrepError, match=r"blank\.csv has no value in size, noise"):
            invoke("score", BEST, "good.csv", "blank.csv", "-o", "s.csv")
    assert not Path("s.csv").exists()
    with pytest.raises(NetrepError, match="has no value in size, noise"):
        netrep.Model(BEST).predict(new.with_columns(size=float("nan"), noise=None))


def test_columns_that_are_mostly_missing_or_far_off_are_named_and_others_are_not(new, caplog):
    assert "Warning" not in scored(new.write_csv())
    is_late = pl.int_range(pl.len()) >= 30
    gappy = new.with_columns(pl.when(is_late).then("noise"))
    assert "Mostly missing, unlike in training: noise." in scored(gappy.write_csv())
    gappy = new.with_columns(pl.when(~is_late).then(pl.col("size", "noise")))
    assert "10 rows have too few values" in scored(gappy.write_csv())
    other_units = new.with_columns(
        pl.col("size") / 1000, pl.col("noise") * 1000, service=pl.lit("80")
    )
    assert "far from training's values: size, noise, service." in scored(other_units.write_csv())
    netrep.Model(BEST).score("new.csv")
    assert "far from training's values" in caplog.text


def test_stray_quotes_lose_no_rows_and_a_row_of_totals_is_no_flow(new):
    lines = new.write_csv().splitlines(keepends=True)
    said = scored(
        "".join(lines).replace("size,", "id,size,", 1).replace("\n", "\n7,")[:-2]
        + "Total,900,80,,\n"
    )
    assert "40 flows" in said and "1 row of totals" in said
    lines[5], lines[11] = '1,2,"web,normal\n', '1,2,web",normal\n'
    with pytest.raises(NetrepError, match=r"stray quote at line 6, .* up to line 12"):
        scored("".join(lines))


def test_scoring_reads_a_table_with_the_settings_and_the_decimal_mark_of_training(here):
    frame = toy_table("t.csv").with_columns(
        size=(pl.col("size") * 300 + 1100).round(1),
        note=pl.when(pl.int_range(pl.len()) % 9 == 1).then(pl.lit("late")).otherwise(pl.lit("7")),
    )
    frame = frame.with_columns(packets="note", code="note")
    frame.write_csv("t.csv", separator="\t", decimal_comma=True)
    run_study(one_study(table("t.csv", drop=["note", "packets"], text="code")))
    netrep.Model(BEST).export("m.netrep")
    expected = netrep.Model(BEST).predict(frame)["score"]
    assert netrep.Model("m.netrep").score("t.csv")["score"].equals(expected)
    # Nothing in these files shows their mark, and a column that is no feature may hold anything.
    for size, prediction in ("2.400", "attack"), ("2,400", "normal"):
        header = "size\tnoise\tservice\tcode\textra\n"
        Path("new.csv").write_text(header + "".join(f"{size}\t0\tweb\t7\t{x}\n" for x in "12x"))
        assert netrep.Model("m.netrep").score("new.csv")["prediction"].to_list() == [prediction] * 3


def test_an_output_replaces_an_earlier_output_and_no_other_table(new):
    new.write_csv("new.csv")
    new.write_parquet("labelled.parquet")
    new.write_ndjson("log.jsonl")
    netrep.Model(BEST).export("m.netrep")
    for name in "t.csv", "labelled.parquet", "log.jsonl":
        before = Path(name).read_bytes()
        for options in ["-o", name], ["-o", "s.csv", "--incidents", name]:
            with pytest.raises(NetrepError, match="holds other data"):
                invoke("score", "m.netrep", "new.csv", *options)
        assert Path(name).read_bytes() == before
    for name in ["s.csv", "s.parquet", "s.jsonl"] * 2:
        assert "40 flows" in invoke("score", "m.netrep", "new.csv", "-o", name)


def test_flows_replaces_its_earlier_output_but_neither_its_input_nor_a_labelled_table(here):
    Path("c.parquet").write_bytes(data := pcap([ethernet(udp(b"x"))]))
    with pytest.raises(NetrepError, match="also an input"):
        invoke("flows", "c.parquet", "-o", "./c.parquet")
    assert Path("c.parquet").read_bytes() == data
    for _ in range(2):
        invoke("flows", "c.parquet", "-o", "f.parquet")
    pl.read_parquet("f.parquet").with_columns(kind=pl.lit("dos")).write_parquet("mine.parquet")
    with pytest.raises(NetrepError, match="holds other data"):
        invoke("flows", "c.parquet", "-o", "mine.parquet")


def test_an_empty_file_among_rotated_ones_is_counted(new):
    new.write_csv("1.csv")
    new.clear().write_csv("2.csv")
    Path("3.csv").touch()
    assert "Empty, and left out: 2 of 3 files" in invoke("score", BEST, "[123].csv", "-o", "s.csv")
    with pytest.raises(NetrepError, match=r"2\.csv has no rows"):
        invoke("score", BEST, "[23].csv", "-o", "s.csv")

    run_study(one_study({"format": "demo", "size": 300}))
    for at, data in enumerate([pcap([]), pcap([ethernet(udp(b"x"))]), b""]):
        Path(f"{at}.pcap").write_bytes(data)
    for options in [], ["--continuous"]:
        said = invoke("score", BEST, "*.pcap", "-o", "s.csv", *options)
        assert "1 flows" in said and "Empty, and left out: 2 of 3 files" in said
    assert len(netrep.flows("*.pcap")) == 1
    with pytest.raises(NetrepError, match=r"0\.pcap holds no packets"):
        invoke("score", BEST, "[02].pcap", "-o", "s.csv")


@pytest.mark.parametrize(
    "linked", ["results", "results/models", "results/splits", "results/studies"]
)
def test_results_may_lie_on_another_disk(here, linked):
    Path("disk/far/away").mkdir(parents=True)
    Path(linked).parent.mkdir(exist_ok=True)
    Path(linked).symlink_to(here / "disk/far/away")
    toy_table("t.csv")
    (row,) = run_study(one_study(table("t.csv"), alarm_budget=0.2))
    for model in BEST, row["model"], here / BEST:
        invoke("export", model, "-o", "m.netrep")
        assert netrep.Model("m.netrep").threshold == float(row["alarm_threshold"])
        assert "600 flows" in invoke("score", model, "t.csv", "-o", "s.csv")


def test_a_model_is_refused_once_its_representation_has_come_out_differently(new):
    (folder,) = Path("results/representations").glob("*/*")
    shutil.rmtree(folder)
    with pytest.MonkeyPatch.context() as patch:  # as another GPU might
        patch.setattr("netrep.representations.handcrafted.LARGEST", 1)
        run_study(one_study(table("t.csv")))
    with pytest.raises(NetrepError, match="was fitted again"):
        netrep.Model(BEST)
