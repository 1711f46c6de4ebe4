"""Conversations as Ethernet frames."""

import socket
import struct
from random import Random

FIN, SYN, RST, PSH, ACK = 1, 2, 4, 8, 16
CLIENT, SERVER = 0, 1
SEGMENT = 1460

Frame = tuple[float, bytes]


class Conversation:
    """Builds the frames of one flow.

    Transport checksums are left at zero, as a host with offloading captures them.
    """

    def __init__(
        self, random: Random, time: float, client: str, server: str, port: int, tcp: bool = True
    ) -> None:
        self.random, self.time, self.tcp = random, time, tcp
        self.addresses = socket.inet_aton(client), socket.inet_aton(server)
        self.ports = random.randrange(32768, 61000), port
        self.sequence = [random.getrandbits(32), random.getrandbits(32)]
        local = client[:3] == server[:3]
        self.delay = (0.0006 if local else 0.02) * random.lognormvariate(0, 0.7)
        self.frames: list[Frame] = []

    def open(self) -> "Conversation":
        self.segment(CLIENT, SYN)
        self.segment(SERVER, SYN | ACK)
        self.segment(CLIENT, ACK)
        return self

    def wait(self, seconds: float) -> None:
        self.time += seconds * self.random.lognormvariate(0, 0.8)

    def say(self, side: int, data: bytes | str) -> None:
        data = data.encode() if isinstance(data, str) else data
        if not self.tcp:
            header = struct.pack("!4H", self.ports[side], self.ports[1 - side], 8 + len(data), 0)
            self._frame(side, 17, header + data)
            return
        for number, at in enumerate(range(0, len(data), SEGMENT)):
            piece = data[at : at + SEGMENT]
            self.segment(side, PSH | ACK, piece)
            if self.random.random() < 0.005:  # a retransmission
                self.time += 0.2
                self.frames.append((self.time, self.frames[-1][1]))
            if number % 2 or at + SEGMENT >= len(data):
                self.segment(1 - side, ACK)

    def close(self, reset: bool = False) -> list[Frame]:
        if self.tcp and reset:
            self.segment(CLIENT, RST | ACK)
        elif self.tcp:
            self.segment(CLIENT, FIN | ACK)
            self.segment(SERVER, FIN | ACK)
            self.segment(CLIENT, ACK)
        return self.frames

    def segment(self, side: int, flags: int, data: bytes = b"") -> None:
        other = 1 - side
        acknowledged = self.sequence[other] if flags & ACK else 0
        numbers = self.ports[side], self.ports[other], self.sequence[side], acknowledged
        self._frame(side, 6, struct.pack("!HHIIBBHI", *numbers, 0x50, flags, 64240, 0) + data)
        used = len(data) + bool(flags & (SYN | FIN))
        self.sequence[side] = (self.sequence[side] + used) % 2**32

    def _frame(self, side: int, protocol: int, transport: bytes) -> None:
        self.time += self.delay * (0.5 + self.random.random())
        sender, receiver = self.addresses[side], self.addresses[1 - side]
        head = struct.pack("!HHHHBB", 0x4500, 20 + len(transport), 0, 0x4000, 64, protocol)
        checksum = -int.from_bytes(head + sender + receiver) % 0xFFFF
        ethernet = b"\2\0" + receiver + b"\2\0" + sender + b"\x08\0"
        frame = ethernet + head + checksum.to_bytes(2) + sender + receiver + transport
        self.frames.append((self.time, frame.ljust(60, b"\0")))
