"""Rewrites the IP packets of any link layer as one plain Ethernet pcap, for the engine.

On its own, the engine skips Linux cooked v2, 802.1ad tags and snapped IPv6 without a word,
takes any frame whose first nibble is 4 for IPv4, and leaves GRE, VXLAN and Geneve shut.
"""

import struct

import numpy as np
from numba import njit

# A frame's `reason` indexes this; 0 means that it goes on to the engine.
REASONS = ("", "not IP", "unsupported link type", "later IP fragment", "malformed or cut headers")
NOT_IP, UNSUPPORTED, FRAGMENT, MALFORMED = 1, 2, 3, 4

# `end` is where the packet's captured bytes end in the pcap; `hidden` counts the snapped bytes
# that its IP header no longer admits to.
PLACED = np.dtype([("reason", "i8"), ("end", "i8"), ("vlan", "i8"), ("hidden", "i8")])

IPV4, IPV6 = 0x0800, 0x86DD
BRIDGED, VXLAN, GENEVE = 0x6558, 4789, 6081
ETHERNET, RAW, COOKED, COOKED2 = 1, 101, 113, 276
HEADER = np.frombuffer(struct.pack("=IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 1 << 18, ETHERNET), "u1")


def to_ethernet(data: np.ndarray, frames: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Rewrite frames of any link type as an Ethernet pcap.

    Return its bytes, and what became of each frame.
    """
    pcap = np.empty(len(HEADER) + len(data) + 30 * len(frames), np.uint8)
    pcap[: len(HEADER)] = HEADER
    placed = np.zeros(len(frames), PLACED)
    return pcap[: _rewrite(data, frames, pcap, len(HEADER), placed)], placed


@njit(cache=True)
def _word(data: np.ndarray, at: int) -> int:
    """Read two bytes as a big-endian number. Beyond the end it is -1, which matches no protocol."""
    if at + 2 > len(data):
        return -1
    return int(np.int64(data[at]) << 8 | np.int64(data[at + 1]))


@njit(cache=True)
def _by_version(frame: np.ndarray, at: int) -> int:
    version = _word(frame, at) >> 12
    return IPV4 if version == 4 else IPV6 if version == 6 else 0


@njit(cache=True)
def _by_ppp(frame: np.ndarray, at: int) -> int:
    protocol = _word(frame, at)
    return IPV4 if protocol == 0x21 else IPV6 if protocol == 0x57 else protocol


@njit(cache=True)
def _wifi(frame: np.ndarray, at: int) -> tuple[int, int]:
    control = _word(frame, at)
    at += 24 + 6 * (control & 3 == 3) + 2 * (control >> 15 & 1)  # a fourth address; QoS
    at += 2 * (_word(frame, at) != 0xAAAA)  # some drivers pad the header
    is_plain_data = control & 0x0C40 == 0x0800 and _word(frame, at) == 0xAAAA
    return _word(frame, at + 6) if is_plain_data else 0, at + 8


@njit(cache=True)
def _tunnelled(ip: np.ndarray, kind: int) -> tuple[int, int, int]:
    """Open a tunnel that the engine does not.

    Return the inner link type (-1 for none), where its frame starts, and the virtual network.
    """
    if kind == IPV4:
        protocol, at = _word(ip, 8) & 255, (_word(ip, 0) >> 8 & 15) * 4
    else:
        protocol, at = _word(ip, 6) >> 8, 40
    carried, network = 0, 0
    if protocol == 17 and _word(ip, at + 2) in (VXLAN, GENEVE):
        network = _word(ip, at + 12) << 8 | _word(ip, at + 14) >> 8
        if _word(ip, at + 2) == VXLAN:
            carried, at = BRIDGED, at + 16
        else:
            carried, at = _word(ip, at + 10), at + 16 + 4 * (_word(ip, at + 8) >> 8 & 63)
    elif protocol == 47:  # GRE, with its optional checksum, key and sequence number
        flags, carried = _word(ip, at), _word(ip, at + 2)
        at += 4 + 4 * ((flags >> 15 & 1) + (flags >> 13 & 1) + (flags >> 12 & 1))
        if carried == 0x88BE:  # ERSPAN I or II, as switches mirror their ports
            carried, at = BRIDGED, at + 8 * (flags >> 12 & 1)
        elif carried == 0x22EB:  # ERSPAN III
            carried, at = BRIDGED, at + 12 + 8 * (_word(ip, at + 10) & 1)
    return ETHERNET if carried == BRIDGED else RAW if carried in (IPV4, IPV6) else -1, at, network


@njit(cache=True)
def _find_ip(frame: np.ndarray, link: int) -> tuple[int, int, int]:
    """Return the EtherType behind all tags, where its packet starts (-1 for an unknown link), and
    the VLAN.
    """
    if link == ETHERNET:
        kind, at = _word(frame, 12), 14
    elif link == COOKED:
        kind, at = _word(frame, 14), 16
    elif link == COOKED2:
        kind, at = _word(frame, 0), 20
    elif link in (0, 108):  # BSD loopback
        kind, at = _by_version(frame, 4), 4
    elif link in (12, 14, RAW, 228, 229):  # raw IP
        kind, at = _by_version(frame, 0), 0
    elif link in (9, 50, 104):  # PPP and Cisco HDLC, with or without address and control
        at = 4 if _word(frame, 0) in (0xFF03, 0x0F00, 0x8F00) else 2
        kind = _by_ppp(frame, at - 2)
    elif link in (105, 127):  # 802.11, bare or behind radiotap
        kind, at = _wifi(
            frame, 0 if link == 105 else _word(frame, 1) & 255 | _word(frame, 3) & 0xFF00
        )
    else:
        return 0, -1, 0
    vlan = 0
    while True:
        if kind in (0x8100, 0x88A8, 0x9100):  # the two innermost tags tell networks apart
            vlan = (vlan & 0xFFF) << 12 | _word(frame, at) & 0xFFF
            kind, at = _word(frame, at + 2), at + 4
        elif kind in (0x8847, 0x8848):  # MPLS, down to the bottom of the stack
            if _word(frame, at + 2) & 0x100:
                kind = _by_version(frame, at + 4)
            at += 4
        elif kind == 0x8864:  # PPPoE session
            kind, at = _by_ppp(frame, at + 6), at + 8
        elif 0 < kind <= 1500 and _word(frame, at) == 0xAAAA:  # 802.3 with SNAP
            kind, at = _word(frame, at + 6), at + 8
        else:
            return kind, at, vlan


@njit(cache=True)
def _problem(ip: np.ndarray, kind: int) -> int:
    if len(ip) < (20 if kind == IPV4 else 40) or _by_version(ip, 0) != kind:
        return MALFORMED
    if kind == IPV4:
        header = (_word(ip, 0) >> 8 & 15) * 4
        if header < 20 or 0 < _word(ip, 2) < header:
            return MALFORMED
        return FRAGMENT if _word(ip, 6) & 0x1FFF else 0
    following, at = _word(ip, 6) >> 8, 40
    while following in (0, 43, 60):  # options and routing come before a fragment header
        following, at = _word(ip, at) >> 8, at + 8 + 8 * (_word(ip, at) & 255)
    return FRAGMENT if following == 44 and _word(ip, at + 2) >> 3 > 0 else 0


@njit(cache=True, nogil=True)
def _rewrite(
    data: np.ndarray, frames: np.ndarray, pcap: np.ndarray, top: int, placed: np.ndarray
) -> int:
    record = np.zeros(4, np.uint32)  # seconds, fraction, captured length, length
    record_bytes = record.view(np.uint8)
    for i in range(len(frames)):
        link, place = frames[i].link, placed[i]
        frame = data[frames[i].at : frames[i].at + frames[i].size]
        kind, at, place.vlan = _find_ip(frame, link)
        if kind not in (IPV4, IPV6):
            place.reason = UNSUPPORTED if at < 0 else NOT_IP
            continue
        ip = frame[at:]
        place.reason = _problem(ip, kind)
        if place.reason:
            continue
        snapped = max(0, frames[i].wire - len(frame))
        while True:  # a tunnel that carries no IP stays a flow of its own
            inner_link, start, network = _tunnelled(ip, kind)
            inner_kind, at, vlan = _find_ip(ip[start:], inner_link)
            if inner_kind not in (IPV4, IPV6) or _problem(ip[start + at :], inner_kind):
                break
            frame, link, kind = ip[start:], inner_link, inner_kind
            ip, place.vlan = frame[at:], network << 24 | (vlan or place.vlan & 0xFFFFFF)

        field, uncounted = (2, 0) if kind == IPV4 else (4, 40)
        length = _word(ip, field) + uncounted
        if length == uncounted and (kind == IPV4 or ip[6] != 59):  # segmentation offload
            length = len(ip) + snapped
        length = min(length, 0xFFFF)
        size = min(length, len(ip))  # leaves padding and trailers behind
        if kind == IPV6:
            place.hidden, length = length - size, size

        record[2:] = 14 + size
        _copy(pcap, top, record_bytes)
        pcap[top + 16 : top + 28] = 0
        if link == ETHERNET:
            _copy(pcap, top + 16, frame[:12])
        elif link in (COOKED, COOKED2):  # these keep the sender's address alone
            _copy(pcap, top + 22, frame[6:12] if link == COOKED else frame[12:18])
        top += 30
        _copy(pcap, top, ip[:size])
        _set_word(pcap, top - 2, kind)
        _set_word(pcap, top + field, length - uncounted)
        top += size
        place.end = top
    return top


@njit(cache=True)
def _set_word(data: np.ndarray, at: int, value: int) -> None:
    data[at], data[at + 1] = value >> 8, value & 255


@njit(cache=True)
def _copy(target: np.ndarray, at: int, source: np.ndarray) -> None:
    # Several times faster than numba's slice assignment.
    window = target[at : at + len(source)]
    for i in range(len(source)):
        window[i] = source[i]
