"""Finds the frames in a pcap or pcapng file, a chunk at a time.

nfstream's own reader rounds times to milliseconds, stops silently in a cut file and loses the
frames of a second link type, so the containers are read here.
"""

import struct
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numba import njit

from netrep.capture.clock import UNKNOWN, Chunk, Clock
from netrep.capture.magic import PCAP_MAGIC, SECTION_MAGIC, open_capture
from netrep.errors import NetrepError
from netrep.progress import Progress

CHUNK_BYTES = 1 << 22
LARGEST_RECORD = 1 << 24  # libpcap's own limit for a block

# `at` and `size` locate the captured bytes in the chunk; `wire` is the length before any snap.
FRAME = np.dtype([("time", "i8"), ("at", "i8"), ("size", "i8"), ("wire", "i8"), ("link", "i8")])
INTERFACE = np.dtype([("link", "i8"), ("snap", "i8"), ("ticks", "i8"), ("offset", "i8")])

SECTION, DESCRIPTION, OLD_PACKET, SIMPLE_PACKET, PACKET = 0x0A0D0D0A, 1, 2, 3, 6
NEEDS_MORE, DAMAGED, AT_HEADER = 0, 1, 2
FIRST_SECOND, LAST_SECOND = -(2**29), 2**33  # a wider span overflows 64-bit nanoseconds


class Capture:
    """Iterates over (bytes, frames). Afterwards, `cut` says if the file ended inside a record,
    and `clock` how many impossible times were repaired.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.cut = False
        self.clock = Clock()

    def __iter__(self) -> Iterator[Chunk]:
        return self.clock.checked(self._frames())

    def _frames(self) -> Iterator[Chunk]:
        walker: _Pcap | _Pcapng | None = None
        rest, seen = b"", 0
        for chunk in self._chunks():
            data = rest + chunk
            walker = walker or self._walker(data)
            frames = np.empty(len(data) // 16, FRAME)
            count, used, state = walker.walk(data, frames)
            seen += count
            if state == DAMAGED:
                raise NetrepError(
                    f"{self.path} is damaged after packet {seen:,}: copy it again, "
                    "or repair it with pcapfix."
                )
            if count:
                yield np.frombuffer(data, np.uint8), frames[:count]
            rest = data[used:]
        self.cut |= bool(rest)

    def _chunks(self) -> Iterator[bytes]:
        progress, pieces, waiting, done = Progress(), list[bytes](), 0, 0
        with open_capture(self.path) as stream:
            try:
                # read1, because read would drop what it had unpacked when a packed file is cut.
                while piece := stream.read1(CHUNK_BYTES):
                    pieces.append(piece)
                    if (waiting := waiting + len(piece)) >= CHUNK_BYTES:
                        yield b"".join(pieces)
                        pieces, waiting, done = [], 0, done + waiting
                        progress(f"{self.path}: {done / 1e6:,.0f} MB read")
            except EOFError:
                self.cut = True
        if pieces:
            yield b"".join(pieces)

    def _walker(self, head: bytes) -> "_Pcap | _Pcapng":
        if head[:4] in PCAP_MAGIC:
            return _Pcap(head)
        if head[:4] == SECTION_MAGIC:
            return _Pcapng()
        raise NetrepError(
            f"{self.path} is not a pcap or pcapng file: convert it with editcap, or leave it out."
        )


class _Pcap:
    def __init__(self, head: bytes) -> None:
        self.big, self.tick = PCAP_MAGIC[head[:4]]
        # The upper bits describe the frame checksum.
        self.link = int.from_bytes(head[20:24], "big" if self.big else "little") & 0xFFFF
        self.start = 24

    def walk(self, data: bytes, frames: np.ndarray) -> tuple[int, int, int]:
        start, self.start = self.start, 0
        chunk = np.frombuffer(data, np.uint8)
        return _walk_pcap(chunk, start, self.big, self.tick, self.link, frames)


class _Pcapng:
    def __init__(self) -> None:
        self.order = "<"
        self.interfaces = np.empty(0, INTERFACE)

    def walk(self, data: bytes, frames: np.ndarray) -> tuple[int, int, int]:
        chunk = np.frombuffer(data, np.uint8)
        count = at = 0
        while True:
            count, at, state = _walk_pcapng(
                chunk, at, self.order == ">", self.interfaces, frames, count
            )
            if state != AT_HEADER:
                return count, at, state
            starts_section = data[at : at + 4] == SECTION_MAGIC
            if starts_section:
                self.order = ">" if data[at + 8 : at + 12] == b"\x1a\x2b\x3c\x4d" else "<"
                self.interfaces = self.interfaces[:0]
            (length,) = struct.unpack_from(self.order + "I", data, at + 4)
            if not 20 <= length <= LARGEST_RECORD:
                return count, at, DAMAGED
            if at + length > len(data):
                return count, at, NEEDS_MORE
            if not starts_section:
                try:
                    self._describe(data[at + 8 : at + length - 4])
                except (struct.error, OverflowError):
                    return count, at, DAMAGED
            at += length

    def _describe(self, body: bytes) -> None:
        link, _, snap = struct.unpack_from(self.order + "HHI", body)
        ticks, offset, at = 10**6, 0, 8
        while at + 4 <= len(body):
            code, size = struct.unpack_from(self.order + "HH", body, at)
            if code == 9:  # if_tsresol
                (power,) = struct.unpack_from("B", body, at + 4)
                ticks = 2 ** (power & 127) if power & 128 else 10**power
            elif code == 14:  # if_tsoffset
                (offset,) = struct.unpack_from(self.order + "q", body, at + 4)
            at += 4 + (size + 3) // 4 * 4
        added = np.array([(link, snap, ticks, offset)], INTERFACE)
        self.interfaces = np.concatenate([self.interfaces, added])


@njit(cache=True)
def _number(data: np.ndarray, at: int, size: int, big: bool) -> int:
    value = 0
    for i in range(size):
        value = value << 8 | np.int64(data[at + (i if big else size - 1 - i)])  # type: ignore[assignment]
    return value


@njit(cache=True)
def _walk_pcap(
    data: np.ndarray, at: int, big: bool, tick: int, link: int, frames: np.ndarray
) -> tuple[int, int, int]:
    count = 0
    while at + 16 <= len(data):
        size = _number(data, at + 8, 4, big)
        if size > LARGEST_RECORD:
            return count, at, DAMAGED
        if at + 16 + size > len(data):
            break
        frame = frames[count]
        frame.time = _number(data, at, 4, big) * 10**9 + _number(data, at + 4, 4, big) * tick
        frame.at, frame.size, frame.link = at + 16, size, link
        frame.wire = _number(data, at + 12, 4, big)
        count += 1
        at += 16 + size
    return count, at, NEEDS_MORE


@njit(cache=True)
def _walk_pcapng(
    data: np.ndarray, at: int, big: bool, interfaces: np.ndarray, frames: np.ndarray, count: int
) -> tuple[int, int, int]:
    while at + 12 <= len(data):
        kind, length = _number(data, at, 4, big), _number(data, at + 4, 4, big)
        if kind in (SECTION, DESCRIPTION):
            return count, at, AT_HEADER
        if length < 12 or length > LARGEST_RECORD:
            return count, at, DAMAGED
        if at + length > len(data):
            break
        if kind in (PACKET, OLD_PACKET, SIMPLE_PACKET):
            header = 12 if kind == SIMPLE_PACKET else 28
            index = (
                0
                if kind == SIMPLE_PACKET
                else _number(data, at + 8, 4 if kind == PACKET else 2, big)
            )
            if length < header + 4 or index >= len(interfaces):
                return count, at, DAMAGED
            interface, frame = interfaces[index], frames[count]
            frame.at, frame.link = at + header, interface.link
            frame.wire = _number(data, at + header - 4, 4, big)
            if kind == SIMPLE_PACKET:  # it has neither a time nor a captured length
                frame.time = frames[count - 1].time if count else 0
                frame.size = min(frame.wire, interface.snap) if interface.snap else frame.wire
            else:
                ticks = _number(data, at + 12, 4, big) << 32 | _number(data, at + 16, 4, big)
                seconds = ticks // interface.ticks + interface.offset
                fraction = int(ticks % interface.ticks * (1e9 / interface.ticks))
                is_possible = FIRST_SECOND <= seconds < LAST_SECOND
                frame.time = seconds * 10**9 + fraction if is_possible else UNKNOWN
                frame.size = _number(data, at + 20, 4, big)
            if frame.size > length - header - 4:
                return count, at, DAMAGED
            count += 1
        at += length
    return count, at, NEEDS_MORE
