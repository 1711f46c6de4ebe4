"""Hides a flow's own addresses in its payload, so that a network cannot learn who is talking."""

from functools import lru_cache
from ipaddress import ip_address

import polars as pl

ADDRESSES = ("src_ip", "dst_ip", "src_mac", "dst_mac")


def blank_addresses(flows: pl.DataFrame) -> pl.Series:
    """The payloads, with zeros over each address. Other bytes keep their places."""
    rows = flows.select("payload", *(name for name in ADDRESSES if name in flows.columns))
    blanked = (_blank(row[0] or b"", row[1:]) for row in rows.iter_rows())
    return pl.Series("payload", blanked, pl.Binary)


def _blank(payload: bytes, addresses: tuple[str | None, ...]) -> bytes:
    if not payload:
        return payload
    lowered, blanked = payload.lower(), bytearray(payload)
    for address in addresses:
        for is_text, spelling in _spellings(str(address)):
            haystack = lowered if is_text else payload
            at = haystack.find(spelling)
            while at >= 0:
                blanked[at : at + len(spelling)] = bytes(len(spelling))
                at = haystack.find(spelling, at + 1)
    return bytes(blanked)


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
