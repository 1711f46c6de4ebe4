"""Sorts packets into flows and keeps each open flow's statistics and payload.

A flow has two sides, 0 and 1, in the order of their addresses; `source` says which one opened it.
"""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numba import njit

from netrep.capture import engine
from netrep.capture.services import SERVICES

TCP = 6
FIN, SYN, RST, ACK = 1, 2, 4, 16
BURST_GAP = 5 * 10**9  # a longer silence is idle time, as in CICFlowMeter
FIRST_ROWS, FIRST_BYTES = 1 << 15, 1 << 24
HOLES = 8  # unseen stretches of a TCP stream that are remembered, each way
SEQUENCE = 20  # packets whose size, side and gap are kept
ENDLESS = 2**62

# Rows of `stats`; SIZE and GAP are followed by the same for side 0 and side 1.
SIZE, GAP, ACTIVE, IDLE = 0, 3, 6, 7
COUNT, TOTAL, LOW, HIGH, SQUARES = range(5)

FLOW = np.dtype(
    [
        ("ip", "u8", (2, 2)),
        ("port", "i8", (2,)),
        ("vlan", "i8"),
        ("first_frame", "i8"),
        ("start", "i8"),
        ("end", "i8"),
        ("burst_start", "i8"),
        ("last", "i8", (2,)),
        ("stats", "f8", (8, 5)),
        ("flags", "i8", (2, 8)),
        ("sizes", "i4", (SEQUENCE,)),  # side 1's are negative
        ("gaps", "f4", (SEQUENCE,)),
        ("payload_total", "i8", (2,)),
        ("payload_at", "i8"),
        ("payload_size", "i8"),
        ("payload_room", "i8"),
        ("syn_sequence", "i8", (2,)),
        ("holes", "i8", (2, HOLES, 2)),
        ("hole_count", "i8", (2,)),
        ("engine", "i8"),
        ("application", "u1", (40,)),
        ("mac", "u1", (2, 6)),
        ("dissected", "u1"),
        ("version", "u1"),
        ("protocol", "u1"),
        ("source", "u1"),
        ("fins", "u1"),  # a bit a side; a reset sets both
        ("replaced", "?"),
    ],
    align=True,
)
WHOLE = np.dtype(f"V{FLOW.itemsize}")  # as which NumPy copies a flow in one go, not field by field


class Finished(NamedTuple):
    flows: np.ndarray
    payloads: np.ndarray  # of all flows, end to end

    @staticmethod
    def joined(parts: list["Finished"]) -> "Finished":
        if len(parts) == 1:
            return parts[0]
        flows = np.concatenate([part.flows.view(WHOLE) for part in parts]).view(FLOW)
        return Finished(flows, np.concatenate([part.payloads for part in parts]))


class Tracker:
    """Sorts packets into flows.

    When a table fills, the flows that have ended leave it, so memory grows only with the open
    flows.
    """

    flows: np.ndarray  # the first `count` rows are in use
    count: int
    index: np.ndarray  # a hash table of rows in `flows`
    arena: np.ndarray  # payload bytes, in use up to `top`
    top: int

    def __init__(self, idle: float, active: float | None, payload_bytes: int) -> None:
        self.idle = int(idle * 1e9)
        self.active = int(active * 1e9) if active else ENDLESS
        self.limit = payload_bytes
        self._rebuild(np.zeros(0, FLOW), np.zeros(0, np.uint8))

    def add(
        self, pcap: np.ndarray, packets: np.ndarray, native: np.ndarray, first_frame: int
    ) -> tuple[np.ndarray, list[Finished]]:
        """Take more packets.

        Return each one's flow, named by the number of its first frame, and the flows that have
        ended.
        """
        slots, names = np.empty(len(packets), np.int64), np.empty(len(packets), np.int64)
        finished, done = list[Finished](), 0
        while True:
            start = done
            done, self.count, self.top = _track(
                pcap, packets, start, first_frame, slots, self.flows, self.count, self.index,
                self.arena, self.top, self.idle, self.active, self.limit, SERVICES,
            )  # fmt: skip
            engine.dissect(native[start:done], slots[start:done], self.flows)
            names[start:done] = self.flows["first_frame"][slots[start:done]]
            if done == len(packets):
                return names, finished
            # A low quantile of what comes next, so that one wrong time ends no flow.
            finished.append(self._sweep(int(np.quantile(packets["time"][done:], 0.01))))

    def close(self) -> Iterator[Finished]:
        """Ends all flows. At least one part, so that even no flow gives a table its columns."""
        used = self.flows[: self.count].view(WHOLE)
        for start in range(0, self.count or 1, FIRST_ROWS):
            yield self._finish(used[start : start + FIRST_ROWS].copy().view(FLOW))
        # For the next capture; new tables would cost more than a small one's packets.
        used.view(np.uint8).fill(0)
        self.index.fill(-1)
        self.count = self.top = 0

    def _sweep(self, now: int) -> Finished:
        flows = self.flows[: self.count]
        over = flows["replaced"] | (now - flows["end"] > self.idle)
        finished = self._finish(flows.view(WHOLE)[over].view(FLOW))
        self._rebuild(flows.view(WHOLE)[~over].view(FLOW), self.arena)
        return finished

    def _finish(self, flows: np.ndarray) -> Finished:
        engine.name_applications(flows)
        _end_bursts(flows)
        payloads = np.empty(flows["payload_size"].sum(), np.uint8)
        _pack(flows, self.arena, payloads)
        return Finished(flows, payloads)

    def _rebuild(self, kept: np.ndarray, arena: np.ndarray) -> None:
        """Rebuild the tables from the kept flows.

        Half of each is left free, so rebuilding costs a constant share of the work.
        """
        self.count, self.top = len(kept), int(kept["payload_size"].sum())
        self.arena = np.empty(2 * self.top + FIRST_BYTES + self.limit, np.uint8)
        _pack(kept, arena, self.arena)
        self.flows = np.zeros(2 * self.count + FIRST_ROWS, FLOW)
        self.flows.view(WHOLE)[: self.count] = kept.view(WHOLE)
        self.index = np.full(1 << (2 * len(self.flows)).bit_length(), -1, np.int32)
        _reindex(self.flows, self.count, self.index)


@njit(cache=True, nogil=True)
def _track(
    pcap: np.ndarray,
    packets: np.ndarray,
    start: int,
    first_frame: int,
    slots: np.ndarray,
    flows: np.ndarray,
    count: int,
    index: np.ndarray,
    arena: np.ndarray,
    top: int,
    idle: int,
    active: int,
    limit: int,
    services: np.ndarray,
) -> tuple[int, int, int]:
    """Goes through packets until a table is full. Returns where it stopped, `count` and `top`."""
    fresh = np.empty((HOLES, 2), np.int64)
    for i in range(start, len(packets)):
        if count == len(flows) or top + limit > len(arena):
            return i, count, top
        packet = packets[i]
        side = _side(packet)
        bucket = _bucket(index, flows, packet, side)
        slot = index[bucket]
        old = flows[max(slot, 0)]
        is_new = slot < 0 or _has_ended(old, packet, side, idle)
        # The last ACKs of a teardown stay with it, however long the connection has lasted.
        is_cut = packet.time - old.start >= active and (old.fins != 3 or packet.payload_size > 0)
        if is_new or is_cut:
            _open(flows[count], packet, side, first_frame, services)
            if not is_new:
                _carry_on(flows[count], old)
            if slot >= 0:
                old.replaced = True
            slot = index[bucket] = count
            count += 1
        slots[i] = slot
        flow = flows[slot]
        _count(flow, packet, side)

        pieces = 1
        fresh[0, 0], fresh[0, 1] = 0, packet.payload_size
        if packet.protocol == TCP:
            pieces = _follow_tcp(flow, packet, side, fresh)
        for piece in range(pieces):
            low, high = fresh[piece, 0], fresh[piece, 1]
            flow.payload_total[side] += high - low
            size = min(min(high, packet.payload_captured) - low, limit - flow.payload_size)
            if size <= 0:
                continue
            if flow.payload_size + size > flow.payload_room:
                _copy(arena, top, arena, flow.payload_at, flow.payload_size)
                flow.payload_at = top
                flow.payload_room = min(limit, 2 * (flow.payload_size + packet.payload_captured))
                top += flow.payload_room
            _copy(arena, flow.payload_at + flow.payload_size, pcap, packet.payload_at + low, size)
            flow.payload_size += size
    return len(packets), count, top


@njit(cache=True)
def _side(packet: Any) -> int:
    sender = packet.ip[0, 0], packet.ip[0, 1], packet.port[0]
    return 1 if sender > (packet.ip[1, 0], packet.ip[1, 1], packet.port[1]) else 0


@njit(cache=True)
def _key(item: Any, side: int) -> tuple[int, ...]:
    """Return the key under which the hash table holds a packet's flow, or a flow."""
    a, b = side, 1 - side
    rest = ((item.version << 8 | item.protocol) << 16 | item.port[a]) << 16 | item.port[b]
    ip = item.ip
    return int(ip[a, 0]), int(ip[a, 1]), int(ip[b, 0]), int(ip[b, 1]), rest, item.vlan


@njit(cache=True)
def _bucket(index: np.ndarray, flows: np.ndarray, item: Any, side: int) -> int:
    """Return where the hash table holds this key, or else the free place for it."""
    key = _key(item, side)
    mixed = np.uint64(0)
    for part in (key[0], key[1], key[2], key[3], np.uint64(key[4] ^ key[5] << 40)):
        mixed = (mixed ^ np.uint64(part)) * np.uint64(0x9E3779B97F4A7C15)
        mixed ^= mixed >> np.uint64(32)
    mask = len(index) - 1
    bucket: Any = np.int64(mixed) & mask
    while index[bucket] >= 0 and _key(flows[index[bucket]], 0) != key:
        bucket = (bucket + 1) & mask
    return int(bucket)


@njit(cache=True)
def _reindex(flows: np.ndarray, count: int, index: np.ndarray) -> None:
    for slot in range(count):
        index[_bucket(index, flows, flows[slot], 0)] = slot


@njit(cache=True)
def _has_ended(flow: Any, packet: Any, side: int, idle: int) -> bool:
    if packet.time - flow.end > idle or flow.start - packet.time > idle:
        return True
    if packet.flags & (SYN | ACK) != SYN:
        return False
    # A repeated SYN belongs to its flow; any other opens a new connection on the same ports.
    has_spoken = flow.hole_count[side] > 0
    return bool(flow.fins == 3 or (has_spoken and flow.syn_sequence[side] != packet.sequence))


@njit(cache=True)
def _open(flow: Any, packet: Any, side: int, first_frame: int, services: np.ndarray) -> None:
    for end in range(2):
        flow.port[end] = packet.port[end ^ side]
        flow.syn_sequence[end] = -1
        for j in range(2):
            flow.ip[end, j] = packet.ip[end ^ side, j]
        for j in range(6):
            flow.mac[end, j] = packet.mac[end ^ side, j]
    flow.version, flow.protocol, flow.vlan = packet.version, packet.protocol, packet.vlan
    flow.first_frame = first_frame + packet.frame
    flow.start = flow.end = flow.burst_start = packet.time
    is_reply = services[packet.port[0]] and not services[packet.port[1]]
    flow.source = 1 - side if is_reply else side


@njit(cache=True)
def _carry_on(flow: Any, old: Any) -> None:
    """Continue a connection after an active timeout: it keeps its direction, and knows what it has
    sent.
    """
    flow.source, flow.fins = old.source, old.fins
    for side in range(2):
        flow.syn_sequence[side] = old.syn_sequence[side]
        flow.hole_count[side] = old.hole_count[side]
        for j in range(HOLES):
            for end in range(2):
                flow.holes[side, j, end] = old.holes[side, j, end]


@njit(cache=True)
def _count(flow: Any, packet: Any, side: int) -> None:
    stats, time = flow.stats, packet.time
    gap = max(0, time - flow.end)  # zero for a packet that was captured out of order
    before = np.int64(stats[SIZE, COUNT])
    if before < SEQUENCE:
        flow.sizes[before], flow.gaps[before] = packet.size * (1 - 2 * side), gap / 1e9
    if before:
        _observe(stats, GAP, gap / 1e9)
        if gap > BURST_GAP:
            _observe(stats, ACTIVE, (flow.end - flow.burst_start) / 1e9)
            _observe(stats, IDLE, gap / 1e9)
            flow.burst_start = time
    if stats[SIZE + 1 + side, COUNT]:
        _observe(stats, GAP + 1 + side, max(0, time - flow.last[side]) / 1e9)
        flow.last[side] = max(flow.last[side], time)
    else:
        flow.last[side] = time
    _observe(stats, SIZE, float(packet.size))
    _observe(stats, SIZE + 1 + side, float(packet.size))
    flow.start, flow.end = min(flow.start, time), max(flow.end, time)
    for bit in range(8):
        flow.flags[side, bit] += packet.flags >> bit & 1


@njit(cache=True)
def _observe(stats: np.ndarray, row: int, value: float) -> None:
    count = stats[row, COUNT]
    if count:  # Welford's update, which does not cancel
        stats[row, SQUARES] += (value - stats[row, TOTAL] / count) ** 2 * count / (count + 1)
    stats[row, LOW] = min(stats[row, LOW], value) if count else value
    stats[row, HIGH] = max(stats[row, HIGH], value)
    stats[row, TOTAL] += value
    stats[row, COUNT] += 1


@njit(cache=True)
def _end_bursts(flows: np.ndarray) -> None:
    for i in range(len(flows)):
        _observe(flows[i].stats, ACTIVE, (flows[i].end - flows[i].burst_start) / 1e9)


@njit(cache=True)
def _follow_tcp(flow: Any, packet: Any, side: int, fresh: np.ndarray) -> int:
    """Puts the stretches of the payload that are new into `fresh`, and returns their number."""
    if packet.flags & RST:  # any bytes in it are the stack's remarks, not the application's
        flow.fins = 3
        return 0
    if packet.flags & FIN:
        flow.fins |= 1 << side
    holes, low = flow.holes[side], packet.sequence
    if packet.flags & SYN:
        if flow.syn_sequence[0] < 0 and flow.syn_sequence[1] < 0:
            flow.source = 1 - side if packet.flags & ACK else side
        flow.syn_sequence[side] = low
        low += 1
    if not flow.hole_count[side]:
        # Without a SYN, earlier bytes may still come.
        holes[0, 0], holes[0, 1] = low if packet.flags & SYN else low - 2**30, ENDLESS
        flow.hole_count[side] = 1
    if not packet.payload_size:
        return 0

    count = flow.hole_count[side]
    newest = holes[count - 1, 0]
    low = newest + (low - newest + 2**31) % 2**32 - 2**31  # sequence numbers wrap
    high = low + packet.payload_size
    pieces = j = 0
    while j < count:
        begin, end = holes[j, 0], holes[j, 1]
        if begin < high and low < end:
            fresh[pieces, 0], fresh[pieces, 1] = max(begin, low) - low, min(end, high) - low
            pieces += 1
            if begin < low and high < end:  # splits the hole
                if count == HOLES:  # give up on the oldest
                    count = _drop(holes, count, 0)
                    j -= 1
                for k in range(count, j + 1, -1):
                    holes[k, 0], holes[k, 1] = holes[k - 1, 0], holes[k - 1, 1]
                holes[j + 1, 0], holes[j + 1, 1] = high, end
                if j >= 0:
                    holes[j, 1] = low
                count += 1
                break
            if begin < low:
                holes[j, 1] = low
            elif high < end:
                holes[j, 0] = high
            else:
                count = _drop(holes, count, j)
                continue
        j += 1
    flow.hole_count[side] = count
    return pieces


@njit(cache=True)
def _drop(holes: np.ndarray, count: int, which: int) -> int:
    for k in range(which, count - 1):
        holes[k, 0], holes[k, 1] = holes[k + 1, 0], holes[k + 1, 1]
    return count - 1


@njit(cache=True)
def _pack(flows: np.ndarray, arena: np.ndarray, target: np.ndarray) -> None:
    """Moves the flows' payloads end to end into `target`."""
    top = 0
    for i in range(len(flows)):
        flow = flows[i]
        _copy(target, top, arena, flow.payload_at, flow.payload_size)
        flow.payload_at, flow.payload_room = top, flow.payload_size
        top += flow.payload_size


@njit(cache=True)
def _copy(target: np.ndarray, to: int, source: np.ndarray, at: int, size: int) -> None:
    into, out_of = target[to : to + size], source[at : at + size]
    for i in range(size):
        into[i] = out_of[i]
