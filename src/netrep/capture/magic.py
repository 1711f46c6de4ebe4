"""How captures start. Apart from their reader, which is slow to load."""

import gzip
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from netrep.io.archives import open_source

PCAP_MAGIC = {  # -> big-endian, nanoseconds a tick
    b"\xd4\xc3\xb2\xa1": (False, 1000),
    b"\xa1\xb2\xc3\xd4": (True, 1000),
    b"\x4d\x3c\xb2\xa1": (False, 1),
    b"\xa1\xb2\x3c\x4d": (True, 1),
}
PCAP_HEADER = 24  # bytes; a file of no more holds no packet
SECTION_MAGIC = b"\x0a\x0d\x0d\x0a"


@contextmanager
def open_capture(path: Path) -> Iterator[Any]:
    """Open the unpacked bytes. Capture programs also write gzip under names such as .pcap."""
    with open_source(path) as stream:
        yield gzip.GzipFile(fileobj=stream) if stream.peek(2)[:2] == b"\x1f\x8b" else stream


def is_capture(file: str | Path) -> bool:
    with open_capture(Path(file)) as stream:
        return stream.read(4) in (*PCAP_MAGIC, SECTION_MAGIC)
