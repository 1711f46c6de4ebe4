from pathlib import Path

import polars as pl
import pytest
from conftest import one_study, plan_of
from packets import ethernet, pcap, udp

from netrep.capture import labels, meter
from netrep.errors import NetrepError

ARP = bytes(12) + b"\x08\x06" + bytes(46)
# Three flows, with the frames (1, 4, 5), (3) and (6).
FRAMES = [ethernet(udp(b"x", (port, 53))) if port else ARP for port in (1, 0, 2, 1, 1, 3)]
MARKS = ["0", "1", "0", "1", "0", "0"]


def label(text, column=None, normal=None):
    Path("a.pcap").write_bytes(pcap(FRAMES))
    Path("a.csv").write_text(text)
    meter.run(Path(), ["a.pcap"], idle=180, active=60, payload_bytes=10)
    labels.by_packet(Path(), ".", {"a.pcap": "a.csv"}, column, normal)
    return pl.read_parquet("labels.parquet")["label"].to_list()


def lines(pattern, order=range(6)):
    return "".join(pattern.format(n=at + 1, mark=MARKS[at]) + "\n" for at in order)


@pytest.mark.parametrize(
    "text",
    [
        lines("{mark}"),
        lines("{n};{mark}"),
        "Label\n" + lines("{mark}"),
        "No.,Class\n" + lines("{n},{mark}"),
        "\ufeffMonday\n\nframe\t LABEL \tnote\r\n" + lines("{n}\t {mark}\tx\r") + "\t\t\n\n",
        "frame,label\n" + lines("{n},{mark}", [1, 3, 0, 2, 4, 5]),
        "time,frame,label\n" + lines("0.{n},{n},{mark}", [0, 2, 4, 5, 1, 3]),
        "size,n,label\n" + lines("60,{n}.0,{mark}", [0, 2, 4, 5, 1, 3]),
    ],
)
def test_one_attack_packet_marks_its_flow_however_the_file_is_saved(here, text):
    assert label(text) == ["1", "0", "0"]


def test_the_most_frequent_attack_wins_in_any_case(here):
    assert label("kind\nscan\nok\nOK\nworm\nWorm\nok\n", "Kind", ["ok"]) == ["Worm", "OK", "ok"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (lines("{mark}", range(5)), "5 labels but a.pcap has 6 packets"),
        (
            "frame,port,kind\n" + lines("{n},1,{mark}"),
            "set labels.name to one of frame, port, kind",
        ),
        ("frame,port\n" + lines("{n},80"), "set labels.name to one of frame, port"),
        (lines("{n},{mark}").replace("3,0", "3,"), "without a label"),
        ("frame,label\n" + lines("{n},{mark}", [0, 1, 1, 3, 4, 5]), "a number of its own"),
    ],
)
def test_labels_that_do_not_fit_are_refused(here, text, message):
    with pytest.raises(NetrepError, match=message):
        label(text)


@pytest.mark.parametrize("listed", [False, True])
def test_label_files_pair_in_natural_or_listed_order(here, listed):
    days = ["day10", "day1", "day2"]
    for day in days:
        Path(f"{day}.pcap").write_bytes(pcap(FRAMES))
        Path(f"{day}_labels.csv").write_text(lines("{mark}"))
    files = [f"{day}_labels.csv" for day in days] if listed else ["*.csv"]
    dataset = {
        "format": "capture",
        "files": ["day10.pcap", "day1.pcap"],
        "test": {"later": ["day2.pcap"]},
        "labels": {"from": "packets", "files": files},
    }
    pairs = {}
    jobs = plan_of(one_study(dataset))[0].jobs
    for job in (job for job in jobs.values() if job.stage == "label"):
        captures = jobs[job.settings.flows].settings.captures
        pairs.update(zip(captures, job.settings.files, strict=True))
    assert pairs == {f"{day}.pcap": f"{day}_labels.csv" for day in days}
