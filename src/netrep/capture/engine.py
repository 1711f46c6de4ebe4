"""nfstream's C engine: it decodes IP, transports and tunnels, and names applications (nDPI).

The engine is not a documented interface. Only this module touches it, its version is pinned, and
a test compares the result with NFStreamer's. It is called from compiled loops, because a Python
call for each packet would cost more than the decoding.
"""

import ctypes
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from threading import Lock
from typing import Any

import _lib_engine  # nfstream's extension; importing nfstream itself would load pandas
import numpy as np
from llvmlite.binding import load_library_permanently
from numba import carray, config, njit, types
from numba.extending import intrinsic

ffi, lib = _lib_engine.ffi, _lib_engine.lib
load_library_permanently(_lib_engine.__file__)
_exports, _libc = ctypes.CDLL(_lib_engine.__file__), ctypes.CDLL(None)
_libc.fmemopen.restype = _exports.pcap_fopen_offline.restype = ctypes.c_void_p

DISSECTED_PACKETS = 20  # of each flow; NFStreamer's default
TCP, UDP = 6, 17
THREADS = min(4, config.NUMBA_NUM_THREADS)  # type: ignore[attr-defined]
SHARED_FROM = 8192  # packets
_IN_USE = Lock()  # of the dissectors

PACKET = np.dtype(
    [
        ("frame", "i8"),  # its index in the chunk
        ("time", "i8"),
        ("ip", "u8", (2, 2)),  # the sender's, then the receiver's
        ("port", "i8", (2,)),
        ("mac", "u1", (2, 6)),
        ("version", "u1"),
        ("protocol", "u1"),
        ("flags", "u2"),
        ("vlan", "i8"),
        ("size", "i8"),  # of the IP packet, before any snap
        ("sequence", "i8"),
        ("payload_at", "i8"),
        ("payload_size", "i8"),  # before any snap
        ("payload_captured", "i8"),
    ]
)


def _native_packet() -> np.dtype:
    fields = {
        "time": "u8", "src_ip": "2u8", "dst_ip": "2u8", "src_port": "u2", "dst_port": "u2",
        "src_mac": "6u1", "dst_mac": "6u1", "ip_version": "u1", "protocol": "u1",
        "fin": "u2",  # the first of the bit fields that hold the TCP flags
        "ip_size": "u2", "transport_size": "u2", "payload_size": "u2",
        "ip_content_len": "u2", "ip_content": "i8",
    }  # fmt: skip
    layout = dict(ffi.typeof("struct nf_packet").fields)
    return np.dtype(
        {
            "names": list(fields),
            "formats": list(fields.values()),
            "offsets": [layout[name].offset for name in fields],
            "itemsize": ffi.sizeof("struct nf_packet"),
        }
    )


NATIVE_PACKET = _native_packet()
NAME_AT = ffi.offsetof("struct nf_flow", "application_name")


def _function(name: str, result: Any, arguments: int) -> Any:
    # Pointers and integers alike travel in 64-bit registers.
    return types.ExternalFunction(name, result(*[types.int64] * arguments))


_capture_next = _function("capture_next", types.int32, 6)
_initialize_flow = _function("meter_initialize_flow", types.int64, 7)
_update_flow = _function("meter_update_flow", types.uint8, 10)
_expire_flow = _function("meter_expire_flow", types.void, 3)
_free_flow = _function("meter_free_flow", types.void, 4)


@cache
def _dissector(thread: int) -> int:
    sizes = ffi.new("struct dissector_checker *")
    for field in ("flow", "flow_tcp", "flow_udp"):
        setattr(sizes, f"{field}_size", ffi.sizeof(f"struct ndpi_{field}_struct"))
    dissector = lib.dissector_init(sizes)
    address = int(ffi.cast("intptr_t", dissector))
    # A name must follow from the flow's own packets and ports: a guess by address would bring
    # addresses into the features, and the caches would make it depend on earlier files.
    caches = "ookla bittorrent stun tls_cert mining msteams fpc_dns signal".split()
    settings: list[Any] = [(None, f"lru.{name}.size".encode(), b"0") for name in caches]
    settings += [(None, b"dpi.guess_on_giveup", b"1"), (b"any", b"ip_list.load", b"0")]
    for setting in settings:
        if _exports.ndpi_set_config(ctypes.c_void_p(address), *setting):
            raise RuntimeError(f"nDPI refused the setting {setting}")
    lib.dissector_configure(dissector)
    return address


def decode(
    pcap: np.ndarray, placed: np.ndarray, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the packets that the engine could decode, in our form and in the engine's own.

    `pcap` comes from `links.to_ethernet`.

    Both point into `pcap`.
    """
    stream = _libc.fmemopen(ctypes.c_void_p(pcap.ctypes.data), ctypes.c_size_t(len(pcap)), b"r")
    handle = _exports.pcap_fopen_offline(ctypes.c_void_p(stream), ctypes.create_string_buffer(256))
    packets, native = np.empty(len(placed), PACKET), np.zeros(len(placed), NATIVE_PACKET)
    try:
        count = _decode(handle, pcap, placed, times, packets, native)
    finally:
        _exports.pcap_close(ctypes.c_void_p(handle))
    return packets[:count], native[:count]


def dissect(native: np.ndarray, slots: np.ndarray, flows: np.ndarray) -> None:
    """Shows nDPI the first packets of each flow; `slots` holds each packet's row in `flows`."""
    if len(native) < SHARED_FROM or THREADS == 1:
        with _IN_USE:
            return _dissect(_dissector(0), native, slots, flows, 0, 1)
    # A dissector keeps nothing between packets, so any of them may go on with a flow.
    with _IN_USE, ThreadPoolExecutor(THREADS) as pool:
        shares = [
            pool.submit(_dissect, _dissector(thread), native, slots, flows, thread, THREADS)
            for thread in range(THREADS)
        ]
    for share in shares:
        share.result()


def name_applications(flows: np.ndarray) -> None:
    """Completes `application` for flows that have ended, and frees the engine's memory."""
    with _IN_USE:
        _name_all(_dissector(0), flows)


@njit(cache=True, nogil=True)
def _decode(
    handle: int,
    pcap: np.ndarray,
    placed: np.ndarray,
    times: np.ndarray,
    packets: np.ndarray,
    native: np.ndarray,
) -> int:
    count = 0
    for i in range(len(placed)):
        place = placed[i]
        if place.reason:
            continue
        raw, packet = native[count], packets[count]
        raw.src_ip[1] = raw.dst_ip[1] = 0
        address = np.int64(native.ctypes.data) + count * native.itemsize
        if _capture_next(handle, address, 1, 1, 0, 0) != 1:  # with tunnels; one reader, offline
            continue
        ip_at = place.end - raw.ip_content_len
        transport_at = ip_at + raw.ip_size - raw.transport_size
        needed = 14 if raw.protocol == TCP else 4 if raw.protocol == UDP else 0
        if transport_at < ip_at or (needed and transport_at + needed > place.end):
            continue
        raw.ip_content = np.int64(pcap.ctypes.data) + ip_at  # libpcap reuses its own buffer
        raw.time = times[i] // 10**6

        packet.frame, packet.time, packet.vlan = i, times[i], place.vlan
        packet.version, packet.protocol, packet.flags = raw.ip_version, raw.protocol, raw.fin & 255
        packet.port[0], packet.port[1] = raw.src_port, raw.dst_port
        for j in range(2):
            packet.ip[0, j], packet.ip[1, j] = raw.src_ip[j], raw.dst_ip[j]
        for j in range(6):
            packet.mac[0, j], packet.mac[1, j] = raw.src_mac[j], raw.dst_mac[j]
        packet.size = raw.ip_size + place.hidden
        # Forward from the IP header: counting back from the end would find headers after a snap.
        packet.payload_at = ip_at + raw.ip_size - raw.payload_size
        packet.sequence = 0
        if raw.protocol == TCP:
            for j in range(4, 8):
                packet.sequence = packet.sequence << 8 | np.int64(pcap[transport_at + j])
            packet.payload_at = transport_at + 4 * max(
                5, int(np.int64(pcap[transport_at + 12]) >> 4)
            )
        packet.payload_size = max(0, ip_at + packet.size - packet.payload_at)
        packet.payload_captured = max(0, min(packet.payload_size, place.end - packet.payload_at))
        count += 1
    return count


@njit(cache=True, nogil=True)
def _dissect(
    dissector: int, native: np.ndarray, slots: np.ndarray, flows: np.ndarray, mine: int, among: int
) -> None:
    for i in range(len(slots)):
        if slots[i] % among != mine:
            continue
        flow = flows[slots[i]]
        if flow.dissected == DISSECTED_PACKETS:
            continue
        packet = np.int64(native.ctypes.data) + i * native.itemsize
        if flow.dissected:  # -1: timeouts that never strike
            _update_flow(flow.engine, packet, -1, -1, 0, 0, 0, DISSECTED_PACKETS, dissector, 0)
        else:
            flow.engine = _initialize_flow(packet, 0, 0, 0, DISSECTED_PACKETS, dissector, 0)
            if not flow.engine:
                raise MemoryError
        flow.dissected += 1
        if flow.dissected == DISSECTED_PACKETS:
            _name(dissector, flow)


@njit(cache=True)
def _name_all(dissector: int, flows: np.ndarray) -> None:
    for i in range(len(flows)):
        if flows[i].engine:
            _name(dissector, flows[i])


@njit(cache=True)
def _name(dissector: int, flow: Any) -> None:
    _expire_flow(flow.engine, DISSECTED_PACKETS, dissector)
    name = carray(_pointer(flow.engine + NAME_AT), len(flow.application))  # type: ignore[call-arg]
    for i in range(len(name)):
        if not name[i]:
            break
        flow.application[i] = name[i]
    _free_flow(flow.engine, DISSECTED_PACKETS, 0, 1)
    flow.engine = 0


@intrinsic
def _pointer(_context: Any, address: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return types.CPointer(types.uint8)(address), build
