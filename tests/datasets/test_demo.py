import dpkt
import polars as pl
from conftest import one_study, run_study

from netrep.datasets.demo.generate import run as generate


def test_the_seed_decides_the_capture(tmp_path):
    captures = []
    for seed in 0, 0, 1:
        generate(tmp_path, 100, seed)
        captures.append((tmp_path / "demo.pcap").read_bytes())
    assert captures[0] == captures[1] != captures[2]


def test_it_is_a_valid_capture_in_which_attackers_also_behave_normally(tmp_path):
    generate(tmp_path, 1000, 0)
    with (tmp_path / "demo.pcap").open("rb") as file:
        times, frames = zip(*dpkt.pcap.Reader(file), strict=True)
    assert list(times) == sorted(times)
    assert not any(dpkt.in_cksum(frame[14:34]) for frame in frames)
    senders = [dpkt.ethernet.Ethernet(frame).data.src for frame in frames]
    packets = pl.read_csv(tmp_path / "labels.csv").with_columns(sender=pl.Series(senders))
    attacks = packets.filter(pl.col("label") != "normal")
    assert set(attacks["label"]) == {
        "scan",
        "password-guessing",
        "http-flood",
        "botnet",
        "modbus-write",
    }
    assert set(attacks["sender"]) <= set(packets.filter(label="normal")["sender"])


def test_its_classes_are_learnable_but_overlap(here):
    (row,) = run_study(one_study({"format": "demo", "size": 3000}, task="multiclass"))
    assert 0.7 < float(row["macro_f1"]) < 0.98
    assert row["synthetic"] == "true"
