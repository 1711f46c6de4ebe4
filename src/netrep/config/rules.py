"""A labelling rule, as it is written in the config or in a row of a CSV file."""

import re
from datetime import UTC, date, datetime
from ipaddress import ip_network
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

from dateutil import parser
from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from netrep.config.base import Settings
from netrep.errors import suggest

PROTOCOLS = {"icmp": 1, "tcp": 6, "udp": 17, "icmpv6": 58}


def _words(value: Any) -> Any:
    if isinstance(value, list):
        return value
    return re.findall(r"[^\s,;]+", re.sub(r"\s*-\s*", "-", str(value)))


def _network(text: str) -> str:
    try:
        return str(ip_network(text, strict=False))
    except ValueError:
        raise ValueError(f"'{text}' is no address or network; write it as 10.0.0.0/24.") from None


def _ports(text: str) -> str:
    found = re.fullmatch(r"(\d+)(?:[.,]0+)?(?:-(\d+))?", text)
    if not found or not int(found[1]) <= int(found[2] or found[1]) < 2**16:
        raise ValueError(f"'{text}' is no port; write it as 22 or 8000-8100.")
    return f"{found[1]}-{found[2] or found[1]}"


def _protocol(value: Any) -> Any:
    if str(value).lower() not in PROTOCOLS and not str(value).isdigit():
        raise ValueError(f"unknown protocol '{value}'; {suggest(str(value), PROTOCOLS)}")
    return PROTOCOLS.get(str(value).lower(), value)


def _time(value: Any) -> Any:
    """Read seconds since 1970, or a date and time in any spelling that has one meaning."""
    text = str(value).strip()
    if isinstance(value, datetime):
        return value
    if re.fullmatch(r"\d{9,10}([.,]\d+)?", text):
        return datetime.fromtimestamp(float(text.replace(",", ".")), UTC)
    cure = "write it as 2024-03-10 14:30:00."
    # A named zone or 'UTC+1' would be misread, and a date alone leaves open if its day counts.
    if isinstance(value, date) or ":" not in text or re.search(r"(UTC|GMT)\s*[-+]", text):
        raise ValueError(f"'{text}' is no date with a time; {cure}")
    orders = [False] if re.match(r"\d{4}\D", text) else [False, True]
    try:
        readings = {
            parser.parse(text, default=default, dayfirst=order, tzinfos=_only_utc)
            for order in orders
            for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
        }
    except (ValueError, OverflowError):
        raise ValueError(f"'{text}' is no date with a time; {cure}") from None
    if len(readings) > 1:
        raise ValueError(f"'{text}' can mean more than one date; {cure}")
    return readings.pop()


def _only_utc(name: str | None, offset: int | None) -> int | None:
    if name and offset is None:
        raise ValueError(name)
    return offset


def check_zone(zone: str) -> str:
    try:
        ZoneInfo(zone)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"unknown zone '{zone}'; write it as Europe/Stockholm or UTC.") from None
    return zone


Networks = Annotated[list[Annotated[str, AfterValidator(_network)]], BeforeValidator(_words)]
Ports = Annotated[list[Annotated[str, AfterValidator(_ports)]], BeforeValidator(_words)]
Time = Annotated[datetime, BeforeValidator(_time)]


class Rule(Settings):
    """Gives a class to the flows that meet all its conditions.

    A condition that is a list is met by any of its entries.
    """

    label: str = Field(default="attack", min_length=1)
    src: Networks = []
    dst: Networks = []
    hosts: Networks = []  # at either end
    peers: Networks = []  # at the end that `hosts` leaves
    src_ports: Ports = []
    dst_ports: Ports = []
    ports: Ports = []  # at either end
    protocol: Annotated[int, BeforeValidator(_protocol), Field(le=255)] | None = None
    start: Time | None = None
    end: Time | None = None

    @model_validator(mode="after")
    def _has_a_condition(self) -> Self:
        if not self.model_dump(exclude={"label"}, exclude_defaults=True):
            raise ValueError("a rule needs a condition; add addresses, ports or times.")
        return self

    def window(self, zone: str | None, offset: float) -> tuple[int | None, int | None]:
        """Return the rule's start and end on the capture's clock, in nanoseconds since 1970."""
        start, end = (_nanoseconds(t, zone, offset) if t else None for t in (self.start, self.end))
        if start and end and end < start:
            raise ValueError(f"its end, {self.end}, lies before its start; swap them.")
        return start, end


def _nanoseconds(time: datetime, zone: str | None, offset: float) -> int:
    if time.tzinfo is None:
        if zone is None:
            raise ValueError(f"'{time}' has no time zone; set labels.zone, such as UTC.")
        time = time.replace(tzinfo=ZoneInfo(zone))
        if time.utcoffset() != time.replace(fold=1).utcoffset():
            raise ValueError(f"the clocks changed at '{time:%F %T}'; add its offset, as in +02:00.")
    if not 1900 < time.year < 2200:
        raise ValueError(f"the year {time.year} is out of range; correct it.")
    return round((time.timestamp() + offset) * 1e6) * 1000
