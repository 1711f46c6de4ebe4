"""How captures start. Apart from their reader, which is slow to load."""

from pathlib import Path

from netrep.archives import open_source

PCAP_MAGIC = {  # -> big-endian, nanoseconds a tick
    b"\xd4\xc3\xb2\xa1": (False, 1000),
    b"\xa1\xb2\xc3\xd4": (True, 1000),
    b"\x4d\x3c\xb2\xa1": (False, 1),
    b"\xa1\xb2\x3c\x4d": (True, 1),
}
SECTION_MAGIC = b"\x0a\x0d\x0d\x0a"


def is_capture(file: str | Path) -> bool:
    with open_source(Path(file)) as stream:
        return stream.read(4) in (*PCAP_MAGIC, SECTION_MAGIC)
