"""What a flow is."""

import random
import statistics

import polars as pl
import pytest
from packets import A, B, ethernet, meter_bytes, meter_file, pcap, tcp, udp

from netrep.capture import containers, engine, tracker
from netrep.datasets.demo.generate import run as generate

HANDSHAKE = [tcp("S", 99), tcp("SA", 499, back=True), tcp("A", 100)]


@pytest.fixture
def flows(tmp_path):
    def meter(packets, times=None, **settings):
        return meter_bytes(pcap(list(map(ethernet, packets)), times), tmp_path, **settings)[0]

    return meter


def test_payload_is_both_directions_in_capture_order_without_padding(flows):
    talk = [tcp("A", 100, b"hi"), tcp("A", 500, b"hello", back=True), tcp("A", 102, b"!")]
    assert flows(HANDSHAKE + talk)["payload"].to_list() == [b"hihello!"]


def test_payload_is_cut_but_its_bytes_are_all_counted(flows):
    flow = flows([udp(b"abcd"), udp(b"efgh")], payload_bytes=6).row(0, named=True)
    assert (flow["payload"], flow["src_payload_bytes"]) == (b"abcdef", 8)


@pytest.mark.parametrize("seed", range(30))
def test_each_tcp_byte_comes_once_however_it_is_repeated_and_reordered(flows, seed):
    draw = random.Random(seed)
    first = draw.choice([5, 2**32 - 100])  # the second wraps
    stream = draw.randbytes(400)
    packets, expected, seen = [tcp("S", first - 1)], b"", set()
    for _ in range(14):
        low = draw.randrange(400)
        high = min(400, low + draw.randint(1, 90))
        packets.append(tcp("A", first + low, stream[low:high]))
        expected += bytes(stream[at] for at in range(low, high) if at not in seen)
        seen.update(range(low, high))
    assert flows(packets)["payload"].to_list() == [expected]


def test_more_holes_than_are_remembered_repeat_no_byte(flows):
    sparse = [tcp("A", 100 + 2 * at, bytes([at])) for at in range(1, 30)]
    assert flows(HANDSHAKE + sparse + sparse)["payload"].to_list() == [bytes(range(1, 30))]


@pytest.mark.parametrize(
    ("packets", "source"),
    [
        ([tcp("S", ports=(80, 40000))], A),
        ([tcp("SA", back=True)], A),
        ([tcp("A", back=True, ports=(40000, 502))], A),
        ([tcp("A", back=True)], B),
        ([udp(b"x", ports=(53, 40000))], B),
        ([udp(b"x", ports=(123, 123))], A),
    ],
)
def test_source_is_who_sent_the_syn_else_the_client_else_the_first(flows, packets, source):
    assert flows(packets)["src_ip"].to_list() == [source]


@pytest.mark.parametrize(
    "teardown",
    [
        [tcp("FA", 100), tcp("FA", 500, back=True), tcp("A", 101)],
        [tcp("RA", 100, b"reset by peer"), tcp("A", 500, back=True)],
        [],
    ],
)
def test_a_new_syn_on_the_same_ports_starts_another_flow(flows, teardown):
    table = flows([*HANDSHAKE, *teardown, tcp("S", 9000), tcp("A", 9001, b"again")])
    assert table.select("packets", "payload").rows() == [(3 + len(teardown), b""), (2, b"again")]


def test_a_repeated_syn_stays_in_its_flow(flows):
    assert flows([tcp("S", 99), *HANDSHAKE])["packets"].to_list() == [4]


def test_silence_longer_than_idle_ends_a_flow(flows):
    table = flows([udp(b"a"), udp(b"b"), udp(b"c")], [0, 10, 20.001], idle=10)
    assert table["payload"].to_list() == [b"ab", b"c"]


def test_a_long_flow_is_cut_and_keeps_its_direction_and_its_sent_bytes(flows):
    reply = tcp("A", 500, b"one", back=True)
    packets = [*HANDSHAKE, reply, reply, tcp("A", 503, b"two", back=True)]
    times = [0, 0, 0, 59, 61, 62]
    assert flows(packets, times).select("src_ip", "payload").rows() == [(A, b"one"), (A, b"two")]
    assert flows(packets, times, active=0)["payload"].to_list() == [b"onetwo"]


def test_vlans_keep_equal_endpoints_apart(tmp_path):
    frames = [ethernet(udp(b"x"), b"\x81\x00\x00" + bytes([vlan])) for vlan in (7, 8, 7)]
    table, _ = meter_bytes(pcap(frames), tmp_path)
    assert table.select("vlan", "packets").rows() == [(7, 2), (8, 1)]


def test_features_are_those_worked_out_by_hand(flows):
    hosts = A, "203.0.113.5"
    packets = [
        tcp("S", 99, hosts=hosts),
        tcp("SA", 499, back=True, hosts=hosts),
        tcp("PA", 100, bytes(60), hosts=hosts),
        tcp("FA", 160, hosts=hosts),
        tcp("RA", 500, back=True, hosts=hosts),
    ]
    flow = flows(packets, [100, 100.5, 102, 112, 113]).row(0, named=True)
    expected = {
        "duration": 13, "packets": 5, "bytes": 260, "bytes_per_second": 20,
        "packets_per_second": 5 / 13, "size_max": 100, "size_mean": 52,
        "gap_min": 0.5, "gap_max": 10, "gap_mean": 3.25,
        "gap_std": statistics.stdev([0.5, 1.5, 10, 1]),
        "src_gap_min": 2, "src_gap_mean": 6, "dst_gap_max": 12.5, "dst_gap_std": 0,
        "active_min": 1, "active_max": 2, "active_std": statistics.stdev([1, 2]), "idle_mean": 10,
        "src_packets": 3, "src_bytes": 180, "dst_bytes": 80, "src_psh": 1, "dst_ack": 2,
        "src_flags": "FSPA", "dst_flags": "SRA", "direction": "L2R", "protocol": 6,
        "src_port": 40000, "dst_port": 7000, "src_mac": "02:00:00:00:00:09",
    }  # fmt: skip
    assert {name: flow[name] for name in expected} == pytest.approx(expected)
    assert flow["start"].timestamp() == 100


def test_a_single_packet_has_finite_features(flows):
    numbers = flows([udp(b"")]).select(pl.col(pl.Float32))
    assert all(column.is_finite().all() for column in numbers)


def test_small_chunks_and_tables_change_nothing(tmp_path, monkeypatch):
    generate(tmp_path, 1500, 0)
    whole, _ = meter_file(tmp_path / "demo.pcap", tmp_path, idle=20, active=5)
    monkeypatch.setattr(containers, "CHUNK_BYTES", 5000)
    monkeypatch.setattr(tracker, "FIRST_ROWS", 7)
    monkeypatch.setattr(engine, "SHARED_FROM", 5)
    monkeypatch.setattr(engine, "THREADS", 3)
    monkeypatch.setattr(tracker, "FIRST_BYTES", 9000)
    assert meter_file(tmp_path / "demo.pcap", tmp_path, idle=20, active=5)[0].equals(whole)


def test_counts_and_applications_equal_nfstreamers(tmp_path):
    """The guard on the engine's undocumented interface."""
    import subprocess
    import sys

    generate(tmp_path, 400, 0)
    ours, _ = meter_file(tmp_path / "demo.pcap", tmp_path, active=0)
    # In a process of its own, because NFStreamer pins its caller to two CPUs for good.
    script = "from nfstream import NFStreamer as S\n"
    script += (
        "S('demo.pcap', statistical_analysis=True, accounting_mode=1, n_meters=1).to_csv('n.csv')"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    theirs = pl.read_csv(tmp_path / "n.csv", infer_schema_length=None)
    both = ours.join(theirs, on=["src_ip", "src_port", "dst_ip", "dst_port"])
    assert len(both) == len(ours) == len(theirs) == 400
    for mine, other in {
        "application": "application_name",
        "packets": "bidirectional_packets",
        "src_bytes": "src2dst_bytes",
        "dst_size_std": "dst2src_stddev_ps",
        "dst_psh": "dst2src_psh_packets",
    }.items():
        assert both[mine].to_list() == pytest.approx(both[other].to_list(), abs=1e-3), mine
    assert {"HTTP", "DNS", "SSH", "SMTP", "FTP_CONTROL", "Modbus"} <= set(ours["application"])
