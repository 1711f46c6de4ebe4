"""Captures for tests, built with dpkt and struct so that they owe nothing to netrep."""

import struct
from ipaddress import ip_address

import dpkt
import polars as pl

from netrep.capture.meter import write_flows

A, B = "10.0.0.9", "10.0.0.2"
FLAGS = {"F": 1, "S": 2, "R": 4, "P": 8, "A": 16}


def ip(source, target, transport):
    source, target = ip_address(source), ip_address(target)
    protocol = 6 if isinstance(transport, dpkt.tcp.TCP) else 17
    ends = {"src": source.packed, "dst": target.packed, "data": transport}
    if source.version == 4:
        return bytes(dpkt.ip.IP(p=protocol, **ends))
    return bytes(dpkt.ip6.IP6(nxt=protocol, plen=len(transport), hlim=64, **ends))


def tcp(flags, seq=0, data=b"", back=False, ports=(40000, 7000), hosts=(A, B)):
    step = -1 if back else 1
    sport, dport = ports[::step]
    bits = sum(FLAGS[letter] for letter in flags)
    segment = dpkt.tcp.TCP(sport=sport, dport=dport, seq=seq % 2**32, flags=bits, data=data)
    return ip(*hosts[::step], segment)


def udp(data, ports=(40000, 7000), hosts=(A, B)):
    return ip(*hosts, dpkt.udp.UDP(sport=ports[0], dport=ports[1], ulen=8 + len(data), data=data))


def ethernet(packet, tags=b""):
    kind = b"\x08\x00" if packet[0] >> 4 == 4 else b"\x86\xdd"
    return (b"\x02\0\0\0\0\x02\x02\0\0\0\0\x09" + tags + kind + packet).ljust(60, b"\xee")


def pcap(frames, times=None, link=1, snap=65535, order="<", nano=False):
    unit = 10**9 if nano else 10**6
    magic = 0xA1B23C4D if nano else 0xA1B2C3D4
    parts = [struct.pack(order + "IHHiIII", magic, 2, 4, 0, 0, snap, link)]
    for at, frame in enumerate(frames):
        stamp = divmod(round((times[at] if times else at / 100) * unit), unit)
        parts += struct.pack(order + "4I", *stamp, len(frame[:snap]), len(frame)), frame[:snap]
    return b"".join(parts)


def pcapng(frames, links, order="<"):
    """One section; frame `i` is on interface `i % len(links)`."""

    def block(kind, body):
        body += bytes(-len(body) % 4)
        length = struct.pack(order + "I", len(body) + 12)
        return struct.pack(order + "I", kind) + length + body + length

    blocks = [block(0x0A0D0D0A, struct.pack(order + "IHHq", 0x1A2B3C4D, 1, 0, -1))]
    blocks += [block(1, struct.pack(order + "HHI", link, 0, 0)) for link in links]
    for at, frame in enumerate(frames):
        head = struct.pack(order + "5I", at % len(links), 0, at * 10**4, len(frame), len(frame))
        blocks.append(block(6, head + frame))
    return b"".join(blocks)


def meter_file(path, folder, **settings):
    """The flows in order of their first packets, and the summary."""
    settings = {"idle": 180, "active": 60, "payload_bytes": 7500} | settings
    summary = write_flows([str(path)], folder / "flows.parquet", **settings)["files"][str(path)]
    return pl.read_parquet(folder / "flows.parquet").sort("flow"), summary


def meter_bytes(data, folder, **settings):
    (folder / "test.pcap").write_bytes(data)
    return meter_file(folder / "test.pcap", folder, **settings)
