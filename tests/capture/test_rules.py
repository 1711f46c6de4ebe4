import re
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest
from conftest import one_study, plan_of, run_study
from packets import ethernet, pcap, tcp, udp

from netrep.errors import NetrepError
from netrep.running import runner
from netrep.store.files import read_json
from netrep.store.records import is_finished, read_record

NOON = datetime(2024, 7, 13, 12, tzinfo=UTC).timestamp()
PACKETS = [
    (0, tcp("S", ports=(40000, 22), hosts=("10.0.0.9", "10.0.1.2"))),
    (20, tcp("A", ports=(40000, 22), hosts=("10.0.0.9", "10.0.1.2"))),
    (30, udp(b"", (40000, 53), ("10.0.1.2", "10.0.0.7"))),
    (100, tcp("S", ports=(40001, 8080), hosts=("2001:db8::1", "2001:db8::2"))),
]
WINDOW = {"start": "2024-07-13 12:00:10", "end": "2024-07-13 12:00:40"}


def prepare(dataset):
    """Runs the jobs before the split. Returns the labels' folders, and the split job."""
    planned = plan_of(one_study({"format": "capture", **dataset}))[0].jobs.values()
    for job in planned:
        if job.stage in ("meter", "label") and not is_finished(job.folder):
            runner.run(job)
    folders = [job.folder for job in planned if "/labels/" in job.folder]
    return folders, next(job for job in planned if job.stage == "split")


def label(**labels):
    times = [NOON + time for time, _ in PACKETS]
    Path("a.pcap").write_bytes(pcap([ethernet(packet) for _, packet in PACKETS], times))
    (folder,), split = prepare({"files": "a.pcap", "labels": {"from": "rules", **labels}})
    found = pl.read_parquet(f"{folder}/labels.parquet")["label"]
    return "".join(name[0] for name in found), read_record(folder).rules, split


@pytest.mark.parametrize(
    ("rule", "settings", "expected"),
    [
        ({"src": "10.0.1.2"}, {}, "nan"),
        ({"dst": ["10.0.0.0/24", "2001:DB8::/32"]}, {}, "naa"),
        ({"hosts": "10.0.1.2"}, {}, "aan"),
        ({"hosts": "10.0.1.2", "peers": "10.0.0.9"}, {}, "ann"),
        ({"ports": "22, 8000 - 8100"}, {}, "ana"),
        ({"src_ports": 40000, "protocol": "TCP"}, {}, "ann"),
        ({"dst_ports": [53, 40000]}, {}, "nan"),
        (WINDOW, {"zone": "UTC"}, "aan"),
        ({"start": "13 July 2024 2:01 pm"}, {"zone": "Europe/Stockholm"}, "nna"),
        ({"end": "13.07.2024 13:00:25"}, {"zone": "UTC", "offset": -3600}, "ann"),
        ({"start": NOON + 25.5, "end": "2024-07-13T09:01:00-03:00"}, {}, "nan"),
    ],
)
def test_a_rule_matches_the_flows_that_meet_all_its_conditions(here, rule, settings, expected):
    assert label(rules=[rule], **settings)[0] == expected


def test_the_first_rule_decides_and_each_is_reported(here):
    rules = [{"label": "dns", "ports": 53}, {"label": "busy", **WINDOW}, {"ports": 1}]
    labels, report, _ = label(rules=rules, zone="UTC", default="ok")
    assert labels == "bdo"
    assert [list(counts.values()) for counts in report.values()] == [
        [1, 1, 0],
        [2, 1, 1],
        [0, 0, 0],
    ]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("10.0.0.7\n\n2001:db8::2\n", "naa"),
        ("10.0.1.2,10.0.0.9\n2001:db8::2\n", "ana"),
        ("Attacks\nLabel;Dst Ports;Start;Note\nssh;22;;x\nweb;;7/13/2024 12:01;\n", "snw"),
    ],
)
def test_rules_come_from_address_lists_and_spreadsheets_too(here, text, expected):
    Path("rules.csv").write_text(text)
    assert label(files="rules.csv", zone="UTC")[0] == expected


@pytest.mark.parametrize(
    ("rule", "settings", "message"),
    [
        (WINDOW, {}, "has no time zone; set labels.zone"),
        (WINDOW, {"zone": "Mars"}, "unknown zone 'Mars'"),
        ({"start": "07/03/2024 12:00"}, {"zone": "UTC"}, "can mean more than one date"),
        ({"start": "12:00"}, {"zone": "UTC"}, "can mean more than one date"),
        ({"start": "2024-07-13 12:00 EST"}, {}, "is no date with a time"),
        ({"end": "2024-10-27 02:30"}, {"zone": "Europe/Stockholm"}, "the clocks changed"),
        ({"start": NOON, "end": NOON - 1}, {}, "lies before its start"),
        ({"src": "10.0.0.300"}, {}, "is no address or network"),
        ({"port": 22}, {}, "did you mean 'ports'"),
        ({"label": "x"}, {}, "needs a condition"),
    ],
)
def test_a_doubtful_rule_is_refused(here, rule, settings, message):
    with pytest.raises(NetrepError, match=message):
        label(rules=[rule], **settings)


def test_if_no_rule_matches_the_run_stops_and_shows_both_clocks(here):
    *_, split = label(rules=[WINDOW], zone="Europe/Stockholm")
    message = (
        "No rule matched.*flows run from 2024-07-13 12:00:00.*windows from 2024-07-13 10:00:10"
    )
    with pytest.raises(NetrepError, match=message):
        runner.run(split)


@pytest.mark.parametrize("continuous", [False, True])
def test_flows_and_their_labels_carry_across_rotated_files(here, continuous):
    # The ring has come round, so the later file has the earlier name.
    Path("ring1.pcap").write_bytes(pcap([bytes(60), ethernet(udp(b"one"))], [0, 1]))
    Path("ring0.pcap").write_bytes(
        pcap([ethernet(udp(b"two")), ethernet(udp(b"", (1, 2)))], [2, 3])
    )
    Path("ring1.csv").write_text("0\n0\n")
    Path("ring0.csv").write_text("1\n0\n")
    labels = {"from": "packets", "files": "*.csv"}
    (folder,), _ = prepare({"files": "*.pcap", "labels": labels, "continuous": continuous})
    flows = pl.read_parquet(f"{read_record(folder).settings.flows}/flows.parquet")
    flows = flows.hstack(pl.read_parquet(f"{folder}/labels.parquet")).sort("start")
    expected = [("ring1.pcap", 2, b"one", "0"), ("ring0.pcap", 1, b"two", "1")]
    if continuous:
        expected = [("ring1.pcap", 2, b"onetwo", "1")]
    assert flows.select("file", "flow", "payload", "label").rows() == [
        *expected,
        ("ring0.pcap", 2, b"", "0"),
    ]


def test_real_time_windows_label_westermo_only_with_its_clock_offset(here, real_data):
    folder = real_data("westermo")
    events = r"\[([\d.]+) .*\[BAD-(SSH|PORTSCAN)\d?-START.*\n\[([\d.]+) "
    windows = re.findall(events, (folder / "events.txt").read_text())
    Path("rules.csv").write_text("start,label,end\n" + "".join(",".join(w) + "\n" for w in windows))
    shares = []
    for offset in 0, -3600:
        labels = {"from": "rules", "files": "rules.csv", "offset": offset}
        (made,), _ = prepare({"files": str(folder / "right.pcap"), "labels": labels})
        flows = pl.read_parquet(f"{read_record(made).settings.flows}/flows.parquet")
        is_guessing = pl.read_parquet(f"{made}/labels.parquet")["label"] == "SSH"
        shares.append(is_guessing.filter(flows["dst_port"] == 22).mean())
    assert len(windows) == 32
    assert shares[0] < 0.3 < 0.9 < shares[1]


def test_real_modbus_captures_take_their_per_packet_labels(here, real_data):
    folder = real_data("modbus")
    labels = {"from": "packets", "files": f"{folder}/*.csv"}
    dataset = {"format": "capture", "files": f"{folder}/*.pcap", "flows": {"active": 0}}
    run_study(one_study(dataset | {"labels": labels}))
    classes = read_json(Path("results/studies/s/datasets.json"))["own"]["classes"]
    assert classes["1"] == 5  # the TCP streams of the marked frames, by tshark
