"""Hides a flow's own addresses in its payload, so that a network cannot learn who is talking."""

from collections.abc import Iterable
from functools import lru_cache
from ipaddress import ip_address

import numpy as np
import polars as pl
import pyarrow as pa
from numba import njit

ADDRESSES = ("src_ip", "dst_ip", "src_mac", "dst_mac")
LOWER = np.frombuffer(bytes(range(256)).lower(), np.uint8)


def blank_addresses(flows: pl.DataFrame) -> pl.Series:
    """Return the payloads with zeros over each address. Other bytes keep their places."""
    payloads = flows["payload"].fill_null(b"")
    named = [
        flows[name].cast(pl.String).fill_null("") for name in ADDRESSES if name in flows.columns
    ]
    if not named or flows.is_empty():
        return payloads
    known = pl.concat(named).unique()
    owners = np.column_stack([column.cast(pl.Enum(known)).to_physical() for column in named])
    spellings = list(map(_spellings, known))
    flat = [spelling for address in spellings for spelling in address]
    words = np.frombuffer(b"".join(word for _, word in flat), np.uint8)
    table = _ends(map(len, spellings)), _ends(len(word) for _, word in flat), words
    is_text = np.array([is_text for is_text, _ in flat], bool)

    offsets = _ends(payloads.bin.size().to_numpy())
    data = np.frombuffer(b"".join(payloads.to_list()), np.uint8)
    blanked = _blank(data, offsets, owners.astype(np.int64), *table, is_text, LOWER)
    buffers = [None, pa.py_buffer(offsets), pa.py_buffer(blanked)]
    return pl.Series("payload", pa.Array.from_buffers(pa.large_binary(), len(flows), buffers))


def _ends(lengths: Iterable[int]) -> np.ndarray:
    return np.r_[0, np.fromiter(lengths, np.int64).cumsum()]


@njit(cache=True)
def _blank(
    data: np.ndarray,
    offsets: np.ndarray,
    owners: np.ndarray,
    spellings: np.ndarray,
    ends: np.ndarray,
    words: np.ndarray,
    is_text: np.ndarray,
    lower: np.ndarray,
) -> np.ndarray:
    """Overwrite each flow's addresses.

    An address's spellings are the words from `spellings[address]` on, and `ends` bounds each word's
    bytes.
    """
    blanked = data.copy()
    wanted_by = np.full((256, 256), -1, np.int32)  # the last flow with a word that starts so
    for flow in range(len(owners)):
        for address in owners[flow]:
            for word in range(spellings[address], spellings[address + 1]):
                wanted_by[lower[words[ends[word]]], lower[words[ends[word] + 1]]] = flow
        for at in range(offsets[flow], offsets[flow + 1] - 1):
            if wanted_by[lower[data[at]], lower[data[at + 1]]] != flow:
                continue
            for address in owners[flow]:
                for word in range(spellings[address], spellings[address + 1]):
                    size, same = ends[word + 1] - ends[word], 0
                    while same < size and at + same < offsets[flow + 1]:
                        byte = lower[data[at + same]] if is_text[word] else data[at + same]
                        if byte != words[ends[word] + same]:
                            break
                        same += 1
                    if same == size:
                        blanked[at : at + size] = 0
    return blanked


@lru_cache(1 << 16)
def _spellings(address: str) -> list[tuple[bool, bytes]]:
    try:
        if len(address) == 17 and address[2::3] in (":::::", "-----"):
            packed = bytes.fromhex(address.replace(address[2], ""))
            texts = [packed.hex(), packed.hex(":"), packed.hex("-"), packed.hex(".", 2)]
        else:
            ip = ip_address(address)
            packed = ip.packed
            reverse_lookup = "".join(
                chr(len(part)) + part for part in ip.reverse_pointer.split(".")[:-2]
            )
            texts = [ip.compressed, ip.exploded, reverse_lookup]
    except ValueError:  # a user's table may name its hosts in any way
        return []
    if not any(packed):
        return []
    return [(False, packed), *((True, text.encode()) for text in set(texts))]
