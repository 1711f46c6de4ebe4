"""Containers, link layers and damage."""

import gzip
import hashlib
import json
import struct

import dpkt
import pytest
from packets import ethernet, meter_bytes, meter_file, pcap, pcapng, tcp, udp

from netrep.errors import NetrepError

SNAP = b"\xaa\xaa\3\0\0\0"
V6 = "2001:db8::1", "2001:db8::2"
PACKETS = [udp(b"four"), tcp("A", 1, b"six", hosts=V6)]
FRAMES = [ethernet(packet) for packet in PACKETS]


def wrapped(link, header):
    """`header` takes the packet's EtherType."""
    kinds = b"\x08\x00", b"\x86\xdd"
    return pcap([header(kind) + p for kind, p in zip(kinds, PACKETS, strict=True)], link=link)


def outer(protocol, data):
    return bytes(dpkt.ip.IP(src=b"\1\1\1\1", dst=b"\2\2\2\2", p=protocol, data=data))


def ppp(kind):
    return b"\0\x21" if kind == b"\x08\x00" else b"\0\x57"


FORMS = {
    "big-endian nanoseconds": pcap(FRAMES, order=">", nano=True),
    "gzip": gzip.compress(pcap(FRAMES)),
    "trailer": pcap([frame + b"FCS!" for frame in FRAMES]),
    "mixed links": pcapng([FRAMES[0], PACKETS[1]], [1, 101]),
    "two sections": pcapng(FRAMES[:1], [1], ">") + pcapng(PACKETS[1:], [101]),
    "cooked": wrapped(113, lambda kind: bytes(14) + kind),
    "cooked v2": wrapped(276, lambda kind: kind + bytes(18)),
    "loopback": wrapped(0, lambda kind: b"\2\0\0\0"),
    "ppp": wrapped(9, lambda kind: b"\xff\3" + ppp(kind)),
    "802.1ad": wrapped(1, lambda kind: bytes(12) + b"\x88\xa8\0\1\x81\0\0\2" + kind),
    "mpls": wrapped(1, lambda kind: bytes(12) + b"\x88\x47\0\1\0\x40\0\2\1\x40"),
    "pppoe": wrapped(1, lambda kind: bytes(12) + b"\x88\x64" + bytes(6) + ppp(kind)),
    "802.11": wrapped(127, lambda kind: b"\0\0\x08\0\0\0\0\0\x88\1" + bytes(24) + SNAP + kind),
    "ip in ip": pcap([ethernet(outer(4, PACKETS[0])), ethernet(outer(41, PACKETS[1]))]),
    "gre": pcap([ethernet(outer(47, b"\x20\0" + f[12:14] + b"key!" + f[14:])) for f in FRAMES]),
    "erspan": pcap([ethernet(outer(47, b"\x10\0\x88\xbe" + bytes(12) + f)) for f in FRAMES]),
    "vxlan": pcap([ethernet(udp(b"\x08\0\0\0\0\0\7\0" + f, (1, 4789))) for f in FRAMES]),
    "geneve": pcap([ethernet(udp(b"\1\0\x65\x58" + bytes(8) + f, (1, 6081))) for f in FRAMES]),
    "gtp": pcap([ethernet(udp(b"\x30\xff\0\0teid" + p, (2152, 2152))) for p in PACKETS]),
    "snap": wrapped(1, lambda kind: bytes(12) + b"\0\x60\xaa\xaa\3\0\0\0" + kind),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_flows(tmp_path, form):
    table, summary = meter_bytes(FORMS[form], tmp_path)
    expected = [("10.0.0.9", 32, b"four"), (V6[0], 63, b"six")]
    assert table.select("src_ip", "bytes", "payload").rows() == expected
    assert summary == {"packets": 2, "skipped": {}, "cut": False}


def test_times_keep_their_nanoseconds(tmp_path):
    table, _ = meter_bytes(pcap(FRAMES[:1] * 2, [1, 1 + 25e-9], nano=True), tmp_path)
    assert table["duration"][0] == pytest.approx(25e-9)


def test_a_snapped_packet_gives_its_captured_payload_and_its_true_size(tmp_path):
    data = bytes(range(200))
    frames = [ethernet(tcp("A", 1, data)), ethernet(tcp("A", 1, data, hosts=V6))]
    table, _ = meter_bytes(pcap(frames, snap=96), tmp_path)
    assert table.select("payload", "bytes").rows() == [(data[:42], 240), (data[:22], 260)]


def test_an_offloaded_segment_without_a_length_keeps_its_payload(tmp_path):
    packet = tcp("A", 1, b"x" * 3000)
    table, _ = meter_bytes(pcap([ethernet(packet[:2] + b"\0\0" + packet[4:])]), tmp_path)
    assert table["payload"].to_list() == [b"x" * 3000]


def test_every_packet_is_in_a_flow_or_counted(tmp_path):
    fragment = PACKETS[0][:6] + b"\0\x10" + PACKETS[0][8:]
    looks_like_ip = bytes(12) + b"\x88\xcc" + PACKETS[0]
    frames = [FRAMES[0], ethernet(fragment), looks_like_ip, ethernet(tcp("A"))[:40]]
    table, summary = meter_bytes(pcap(frames), tmp_path)
    assert table["packets"].to_list() == [1]
    assert summary["skipped"] == {
        "not IP": 1,
        "later IP fragment": 1,
        "malformed or cut headers": 1,
    }


@pytest.mark.parametrize(
    "whole", [pcap(FRAMES), pcapng(FRAMES, [1]), gzip.compress(pcap(FRAMES), 0)]
)
def test_a_cut_file_gives_its_whole_packets_and_says_so(tmp_path, caplog, whole):
    table, summary = meter_bytes(whole[:-20], tmp_path)
    assert (table["payload"].to_list(), summary["cut"]) == ([b"four"], True)
    assert "ends inside a packet" in caplog.text


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pcap([]), "holds no packets"),
        (pcapng([], [1]), "holds no packets"),
        (b"time,source\n" * 9, "not a pcap"),
        (pcap(FRAMES) + struct.pack("<4I", 0, 0, 2**31, 2**31), "damaged after packet 2"),
    ],
)
def test_a_useless_file_is_refused_with_the_cause(tmp_path, data, message):
    with pytest.raises(NetrepError, match=message):
        meter_bytes(data, tmp_path)


def test_a_capture_without_ip_gives_an_empty_table_and_the_reason(tmp_path):
    table, summary = meter_bytes(pcap(FRAMES, link=253), tmp_path)
    assert (len(table), summary["skipped"]) == (0, {"unsupported link type": 2})
    assert table.schema == meter_bytes(pcap(FRAMES), tmp_path)[0].schema


def test_real_captures_give_the_packets_and_payloads_that_tshark_finds(real_data, tmp_path):
    folder = real_data("capture-formats")
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        table, _ = meter_file(folder / name, tmp_path, active=0)
        assert table["packets"].sum() >= expected["ip_packets"], name
        found = {hashlib.sha1(payload).hexdigest() for payload in table["payload"]}
        assert found >= set(expected["payload_sha1"]), name


def with_times(form, times):
    """One connection, with a packet at each of these seconds."""
    frames = [ethernet(tcp("A", at, b"x")) for at in range(len(times))]
    if form == "pcap":
        return pcap(frames, times)
    data = bytearray(pcapng(frames, [1]))
    for at, time in enumerate(times):  # after two headers, each block has 92 bytes
        struct.pack_into("<2I", data, 48 + 92 * at + 12, *divmod(int(time * 10**6), 2**32))
    return bytes(data)


NOW = 1_700_000_000


@pytest.mark.parametrize("places", [[0], [7], [19], [1], [18], [7, 8], [3, 12]])
@pytest.mark.parametrize(
    ("form", "wrong"), [("pcap", 0), ("pcap", 2**32 - 1), ("pcapng", 0), ("pcapng", 2**43)]
)
@pytest.mark.parametrize("chunk", [700, 1 << 22])
def test_an_impossible_time_is_counted_and_cuts_no_connection(
    tmp_path, monkeypatch, caplog, form, wrong, places, chunk
):
    monkeypatch.setattr("netrep.capture.containers.CHUNK_BYTES", chunk)
    times = [wrong if at in places else NOW + at for at in range(20)]
    table, summary = meter_bytes(with_times(form, times), tmp_path)
    assert (table["packets"].to_list(), summary["impossible_times"]) == ([20], len(places))
    assert table[0, "duration"] in (18, 19)
    assert "impossible time" in caplog.text


@pytest.mark.parametrize(
    "offsets",
    [
        [0, 1, 5000, 90_000, 90_001, 10**7],  # sparse traffic
        [9000, 9001, 9002, 9003, 0, 1, 2, 3, 4],  # two recordings, end to end
        [at + 3600 * (at % 3 == 1) for at in range(39)],  # two interfaces with their own clocks
    ],
)
def test_times_that_may_be_true_stay(tmp_path, offsets):
    table, summary = meter_bytes(with_times("pcap", [NOW + at for at in offsets]), tmp_path)
    assert "impossible_times" not in summary
    assert (table["end"].max() - table["start"].min()).total_seconds() == max(offsets)
