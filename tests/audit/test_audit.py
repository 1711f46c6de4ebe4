from pathlib import Path

import numpy as np
import polars as pl
import pytest
from conftest import one_study, plan_of, table, toy_table

from netrep.audit import payloads
from netrep.datasets.demo.generate import run as generate
from netrep.running import runner
from netrep.store.records import read_record


def audited(dataset, data_dir="data", **study):
    config = one_study(dataset, **study) | {"data_dir": str(data_dir)}
    plan, planned = plan_of(config)
    for job in plan.jobs.values():
        if job.stage not in ("download", "represent", "classify"):
            job.parents[:] = [p for p in job.parents if plan.jobs[p].stage != "download"]
            runner.run(job)
    return read_record(planned.audits[0])


def of(frame, **settings):
    frame.write_csv("t.csv")
    return audited(table("t.csv", **settings))


@pytest.mark.parametrize("seed", range(3))
def test_clean_data_gives_no_finding(here, seed):
    frame = toy_table("t.csv", 3000, seed).with_columns(pl.col("size") + pl.col("noise"))
    assert of(frame).findings == []


def test_a_planted_shortcut_is_found_and_dropping_it_ends_the_finding(here):
    frame = toy_table("t.csv", 3000).with_columns(pl.col("size") + pl.col("noise"))
    jitter = pl.int_range(pl.len()) % 3
    frame = frame.with_columns(ttl=pl.when(label="dos").then(254).otherwise(64) - jitter)
    (finding,) = of(frame).findings
    assert "ttl alone has a mean recall of 100.0%" in finding
    assert "`drop: [ttl]`" in finding
    assert of(frame, drop="ttl").findings == []


def test_a_pair_that_is_useless_singly_is_found(here):
    frame = toy_table("t.csv", 3000).drop("size").with_columns(a=pl.int_range(pl.len()) % 2)
    audit = of(frame.with_columns(b=(pl.col("a") + (pl.col("label") == "dos")) % 2))
    assert audit.shortcuts["single"]["score"] < 0.9
    assert (set(audit.shortcuts["pair"]["features"]), len(audit.findings)) == ({"a", "b"}, 1)


def test_planted_duplicates_conflicts_shared_rows_and_a_new_attack_are_counted(here):
    frame = toy_table("t.csv", 1000).with_columns(pl.col("size") + pl.col("noise"))
    flipped = frame.filter(label="dos")[:20].with_columns(label=pl.lit("normal"))
    new = toy_table("test.csv", 50, seed=1).with_columns(label=pl.lit("worm"))
    pl.concat([frame, new]).write_csv("test.csv")
    audit = of(pl.concat([frame, frame[-300:], flipped]), test={"t": "test.csv"})
    assert audit.sets["files"] == {
        "rows": 1320,
        "duplicates": 300,
        "conflicting": 40,
        "unreachable": 20,
    }
    assert audit.new_attacks == {"t": {"worm": 50}}
    told = "\n".join(audit.findings)
    for words in (
        "300 of the 1,320 rows",
        "accuracy of 98.5%",
        "also training rows",
        "(worm; 50 flows)",
    ):
        assert words in told


def test_a_lopsided_test_set_is_told_with_its_baseline(here):
    frame = toy_table("t.csv", 6000).with_columns(pl.col("size") + pl.col("noise"))
    audit = of(pl.concat([frame.filter(label="normal")[:3000], frame.filter(label="dos")[:125]]))
    assert "every flow 'normal' has an accuracy of 96.0%" in audit.findings[0]


def test_a_byte_that_counts_the_time_is_found_and_others_are_not():
    random, count = np.random.default_rng(0), 4000
    values = random.integers(256, size=(count, 8), dtype=np.uint8)
    values[:, 1] = 7
    values[:, 2] = np.arange(count) // 10 % 256  # it wraps, as a counter does
    values[:, 4] = np.repeat(random.integers(256, size=40), 100)  # steady, but no clock
    flows = pl.DataFrame({"payload": [*map(bytes, values), b"", bytes(values[0])]}).with_columns(
        time=pl.int_range(pl.len()), label=pl.lit("normal"), dst_port=1883.0, addressed=False
    )
    found = payloads.audit(
        payloads.shortened(flows.sample(fraction=1, shuffle=True, seed=0).lazy())
    )
    assert found["clocks"] == [{"port": 1883, "offsets": [2]}]
    assert (found["empty"], found["repeated"]) == pytest.approx((1 / 4002, 1 / 4001))


def test_addresses_in_payloads_are_counted_under_both_protocols_and_told_where_they_stay(here):
    generate(Path(), 600, 0)
    dataset = {
        "format": "capture",
        "files": "demo.pcap",
        "labels": {"from": "packets", "files": "labels.csv"},
    }
    strict, paper = (audited(dataset, protocol=protocol) for protocol in ("strict", "paper"))
    assert strict.payloads["addressed"] == pytest.approx(paper.payloads["addressed"])
    assert ["own flow's IP" in "".join(a.findings) for a in (strict, paper)] == [False, True]


@pytest.mark.parametrize(
    ("name", "format", "file", "duplicates"),
    [
        ("kdd99", "kdd99", "corrected.gz", 233_738),
        ("unsw-nb15", "unsw-nb15", "UNSW_NB15_testing-set.csv", 26_387),
    ],
)
def test_the_published_duplicates_are_found(here, real_data, name, format, file, duplicates):
    audit = audited({"format": format, "files": str(real_data(name) / file)})
    assert audit.sets["files"]["duplicates"] == duplicates


def test_nsl_kdds_17_new_attacks_are_found(here, real_data):
    train, test = (str(real_data("nsl-kdd") / f"KDD{n}+.txt") for n in ("Train", "Test"))
    audit = audited({"format": "nsl-kdd", "files": train, "test": {"t": test}})
    assert len(audit.new_attacks["t"]) == 17
