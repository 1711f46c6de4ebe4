from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import one_study, run_study, split_folder, table, toy_table
from packets import ethernet, pcap, udp

from netrep.errors import NetrepError
from netrep.splitting import dividing
from netrep.splitting.blanking import blank_addresses
from netrep.splitting.sampling import sample
from netrep.store.records import read_record

SHARES = np.array([0.65, 0.15, 0.2])
PARTS = "train", "validation", "test"
MINUTE = 60 * 10**9


def split_of(config):
    model = run_study(config)[0]["model"]
    folder = Path(read_record(model).settings.split)
    return folder, read_record(folder)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("method", [dividing.by_files, dividing.by_groups])
def test_groups_stay_whole_and_classes_keep_their_shares(method, seed):
    random = np.random.default_rng(seed)
    groups = random.integers(400, size=8000)
    classes = np.searchsorted([250, 350], groups)
    parts = method(classes, groups, SHARES, random)
    assert len(set(zip(groups, parts, strict=True))) == 400
    for label in range(3):
        assert np.bincount(parts[classes == label]) / np.sum(classes == label) == pytest.approx(
            SHARES, abs=0.04
        )


def test_a_huge_group_of_twins_stays_in_training():
    groups = np.r_[np.zeros(500, int), 1:501]
    for seed in range(10):
        parts = dividing.by_groups(np.zeros(1000, int), groups, SHARES, np.random.default_rng(seed))
        assert parts[0] == 0


def test_every_part_gets_a_file_that_is_rich_in_a_rare_class():
    attacks = [90, 2, 100, 0, 1, 80, 3]
    classes = np.concatenate([np.arange(1000) < count for count in attacks]).astype(int)
    for seed in range(10):
        parts = dividing.by_files(
            classes, np.arange(7000) // 1000, SHARES, np.random.default_rng(seed)
        )
        assert np.bincount(parts[classes == 1]).min() >= 80


def test_time_blocks_follow_each_other_and_keep_episodes_whole():
    episode = np.repeat(np.arange(4), [40, 30, 10, 20])
    times = np.r_[np.arange(100) * MINUTE, episode * 60 * MINUTE + np.arange(100)]
    classes = np.repeat([0, 1], 100)
    parts = dividing.by_time(classes, times, classes == 1, SHARES)
    assert parts[:100].tolist() == [0] * 65 + [1] * 15 + [2] * 20
    assert parts[100:].tolist() == [0] * 70 + [1] * 10 + [2] * 20


def test_a_payload_saved_as_text_reaches_no_model(here):
    toy_table("t.csv").with_columns(Payload_Text=pl.format("secret {}", "service")).write_csv(
        "t.csv"
    )
    (row,) = run_study(one_study(table("t.csv")))
    representation = Path(read_record(row["model"]).settings.representation)
    assert b"secret" not in (representation / "estimator.pickle").read_bytes()


def test_a_sample_keeps_shares_and_rare_classes():
    classes = np.repeat([0, 1, 2], [9000, 997, 3])
    rows = sample(classes, 1000, np.random.default_rng(0))
    assert np.bincount(classes[rows]).tolist() == [900, 100, 3]


def test_auto_takes_files_when_every_class_is_in_three(here):
    for seed in range(5):
        toy_table(f"{seed}.csv", 100, seed)
    folder, record = split_of(one_study(table("*.csv")))
    files = [set(pl.read_parquet(path)["file"]) for path in folder.glob("*.labels.parquet")]
    assert (record.by, sorted(map(len, files))) == ("files", [1, 1, 3])


def test_twins_cross_parts_only_under_paper_where_they_are_reported(here):
    pl.concat([toy_table("t.csv", 200)] * 3).write_csv("t.csv")
    _, strict = split_of(one_study(table("t.csv")))
    assert (strict.by, strict.repeats) == ("groups", {"validation": 0, "test": 0})
    config = one_study(table("t.csv"), protocol="paper")
    (_, paper), (row,) = split_of(config), run_study(config)
    assert paper.by == "random"
    assert paper.repeats["test"] == int(row["n_test"]) - int(row["n_unseen"]) > 90


def test_classes_merge_across_case_and_a_rare_one_stays_in_training(here):
    frame = toy_table("t.csv", 200)
    frame[0, "label"], frame[1, "label"], frame[2, "label"] = "worm", " DoS ", "NORMAL.\0"
    frame.write_csv("t.csv")
    _, record = split_of(one_study(table("t.csv"), task="multiclass"))
    assert (record.classes, record.rare) == (["dos", "normal", "worm"], ["worm"])
    assert sum(sum(counts.values()) for counts in record.counts.values()) == 200


@pytest.mark.parametrize(
    ("labels", "settings", "message"),
    [
        (["normal"] * 9, {}, "Every flow is of class 'normal'"),
        (["ok"] * 5 + ["bad"] * 4, {}, "set the dataset's `normal` to some of bad, ok"),
        (["normal"] * 8 + ["dos"], {}, r"train: 1 attack, 5 normal; validation: 1 normal"),
        (["normal"] * 5 + ["dos", "dos", "dos", ""], {}, "1 rows without a label"),
        (
            ["normal"] * 4 + ["arp"] * 2 + ["dos"] * 3,
            {"normal": ["normal", "apr"]},
            "did you mean 'arp'",
        ),
    ],
)
def test_labels_that_cannot_train_stop_the_split(here, labels, settings, message):
    pl.DataFrame({"x": range(9), "label": labels}).write_csv("t.csv")
    with pytest.raises(NetrepError, match=message):
        run_study(one_study(table("t.csv", **settings)))


def test_own_addresses_are_blanked_in_every_spelling_and_others_are_kept():
    own = [
        b"\x0a\x00\x00\x09", b"10.0.0.9", b"\x019\x010\x010\x0210", b"FE80::1",
        b"\xaa\xbb\xcc\x01\x02\x03", b"aa:bb:cc:01:02:03", b"AA-BB-CC-01-02-03", b"AABBCC010203",
    ]  # fmt: skip
    flows = pl.DataFrame(
        {"payload": [b"|".join([*own, b"10.0.0.8"])], "src_ip": "10.0.0.9", "dst_ip": "fe80::1"}
    ).with_columns(src_mac=pl.lit("aa:bb:cc:01:02:03"))
    assert blank_addresses(flows)[0] == b"|".join([*(bytes(len(s)) for s in own), b"10.0.0.8"])


@pytest.mark.parametrize("protocol", ["strict", "paper"])
def test_only_paper_shows_a_model_addresses_and_times(here, protocol):
    folder, record = split_of(one_study({"format": "demo", "size": 500}, protocol=protocol))
    flows = pl.read_parquet(folder / "train.parquet")
    identifiers = {"src_ip", "dst_ip", "src_port", "start", "end"}
    leaks = protocol == "paper"
    assert identifiers & set(flows.columns) == (identifiers if leaks else set())
    assert any(b"EHLO [10.20." in payload for payload in flows["payload"]) == leaks
    assert not {"label", "file", "flow"} & set(flows.columns)
    assert record.by == ("random" if leaks else "time")


def test_a_label_under_an_innocent_name_is_no_feature_unless_kept(here):
    is_normal = pl.col("label") == "normal"
    toy_table("t.csv").with_columns(
        y=is_normal.cast(int),
        story=pl.when(is_normal).then(pl.lit("-")).otherwise("service"),
        flat=1,
    ).write_csv("t.csv")
    assert split_of(one_study(table("t.csv")))[1].left_out == {"restates the label": ["story", "y"]}
    assert "y" in split_of(one_study(table("t.csv", keep=["Y"])))[1].features


def test_folders_name_the_classes_and_a_capture_without_ip_adds_nothing(here, monkeypatch):
    monkeypatch.setattr("netrep.planning.datasets.BUNDLE_BYTES", 0)
    for folder, size in ("Benign", 5), ("flood", 900):
        Path(folder).mkdir()
        frames = [ethernet(udp(bytes(size), (port, 53))) for port in range(2000, 2040)]
        Path(folder, "day.pcap").write_bytes(pcap(frames))
    Path("flood/quiet.pcap").write_bytes(pcap([bytes(60)]))
    dataset = {"format": "capture", "files": "*/*.pcap", "labels": {"from": "folder"}}
    summary = split_of(one_study(dataset))[1].summary
    assert (summary["classes"], summary["in_no_flow"]) == (
        {"Benign": 40, "flood": 40},
        {"not IP": 1},
    )
    with pytest.raises(NetrepError, match=r"No packet of flood/quiet.pcap is in a flow"):
        run_study(one_study(dataset | {"files": "*/day.pcap", "test": {"t": "*/quiet.pcap"}}))


def flood_among_others(flood=1400, others=400):
    """Most attack rows are one and the same, and come first. The others look quite different."""
    random = np.random.default_rng(0)
    sizes = np.r_[
        np.full(flood, 40), random.normal(900, 50, others), random.normal(300, 50, others)
    ]
    return pl.DataFrame(
        {
            "size": sizes,
            "label": ["scan"] * (flood + others) + ["normal"] * others,
            "start": pl.Series(np.arange(len(sizes)) * 10**9).cast(pl.Datetime("ns", "UTC")),
        }
    )


@pytest.mark.parametrize("by", ["groups", "time", "files"])
@pytest.mark.parametrize("labels", ["column", "none"])
def test_a_flood_of_equal_rows_leaves_every_part_its_share_of_the_others(here, by, labels):
    frame = flood_among_others().with_row_index("file")
    for (number,), part in frame.with_columns(
        file=pl.when(pl.col("size") == 40).then(0).otherwise(pl.col("file") % 20)
    ).group_by("file"):
        part.drop("file").write_parquet(f"{number}.parquet")
    dataset = table("*.parquet") | {"labels": {"from": labels}}
    classifier = "extra-trees" if labels == "column" else "novelty-knn"
    for seed in range(3):
        config = one_study(dataset, classifiers=classifier, split={"by": by, "seed": seed})
        (row,) = run_study(config)
        parts = [pl.read_parquet(split_folder(row) / f"{p}.parquet") for p in PARTS]
        distinct = [part.filter(pl.col("size") != 40).height / 800 for part in parts]
        assert distinct == pytest.approx(SHARES, abs=0.06)
        if (by, labels) == ("groups", "column"):
            assert row["accuracy"] == "1.0"


def test_a_flood_of_equal_rows_swamps_no_fold(here):
    flood_among_others().drop("start").write_csv("t.csv")
    for row in run_study(one_study(table("t.csv"), split={"folds": 4})):
        counts = read_record(split_folder(row)).counts["validation"]
        assert counts == pytest.approx({"attack": 80, "normal": 80}, abs=2)


def test_the_test_rows_labels_do_not_decide_which_columns_restate_the_label(here):
    for day in range(4):
        frame = toy_table(f"{day}.csv", 100, day).with_columns(y=pl.col("label").str.len_chars())
        frame.write_csv(f"{day}.csv")
    frame.with_columns(pl.col("label").reverse()).write_csv("3.csv")
    rows = run_study(one_study(table("?.csv"), split={"test_files": "3.csv"}))
    assert read_record(split_folder(rows[-1])).left_out == {"restates the label": ["y"]}


@pytest.mark.parametrize("source", ["folder", "packets"])
def test_a_class_without_a_flow_stops_the_run_unless_it_is_called_normal(here, source):
    arp = bytes(12) + b"\x08\x06" + bytes(46)
    for name, size in ("normal", 5), ("flood", 900), ("spoofing", 0):
        Path(name).mkdir()
        frames = [ethernet(udp(bytes(size), (p, 53))) if size else arp for p in range(2000, 2040)]
        Path(name, "c.pcap").write_bytes(pcap(frames))
        Path(name, "c.csv").write_text(f"{name}\n" * 40)
    labels = {"from": source} | ({"files": "*/c.csv"} if source == "packets" else {})
    dataset = {"format": "capture", "files": "*/c.pcap", "labels": labels}
    with pytest.raises(NetrepError, match="No flow has the class 'spoofing'"):
        run_study(one_study(dataset))
    assert run_study(one_study(dataset | {"normal": ["normal", "spoofing"]}))[0]["recall"] == "1.0"


def test_empty_files_among_rotated_ones_are_counted_and_left_out(here, monkeypatch):
    monkeypatch.setattr("netrep.planning.datasets.BUNDLE_BYTES", 0)
    frames = [ethernet(udp(bytes(port % 9), (port, 53))) for port in range(2000, 2060)]
    marks = "".join(f"{port % 2}\n" for port in range(60))
    for at, (data, text) in enumerate([(pcap(frames), marks), (pcap([]), "label\n"), (b"", "")]):
        Path(f"{at}.pcap").write_bytes(data)
        Path(f"{at}.txt").write_text(text)
    captures = {
        "format": "capture",
        "files": "*.pcap",
        "labels": {"from": "packets", "files": "*.txt"},
    }
    toy_table("0.csv", 60).clear().write_csv("1.csv")
    Path("2.csv").touch()
    for dataset, suffix in (captures, "pcap"), (table("*.csv"), "csv"):
        summary = split_of(one_study(dataset))[1].summary
        assert (summary["rows"], summary["empty_files"]) == (60, [f"1.{suffix}", f"2.{suffix}"])
    with pytest.raises(NetrepError, match=r"1\.csv has no rows"):
        run_study(one_study(table("[12].csv")))
