"""What the hosts of a small site say to each other, after ISCX2012's scenarios.

Each attack is its normal twin with other odds, so the classes overlap: people mistype passwords,
monitors probe ports, updaters poll like bots, and operators write to the PLC.
"""

import struct
from collections.abc import Callable
from functools import partial
from random import Random

from netrep.datasets.demo.wire import ACK, CLIENT, RST, SERVER, SYN, Conversation, Frame

WEB, MAIL, FILES, RESOLVER, PLC = (f"10.20.0.{n}" for n in (80, 25, 21, 53, 102))
OUTSIDE = [f"198.51.100.{n}" for n in range(10, 40)]  # reserved for documentation
WORDS = (
    "pump valve tank report shift order invoice meeting pressure level sensor north south daily "
    "plan budget safety review status update photo manual supply price team news help search"
).split()
BROWSERS = [
    "Mozilla/5.0 (X11; Linux x86_64) Firefox/128.0",
    "Mozilla/5.0 (Windows NT 10.0) Edg/126",
]
TOOLS = ["curl/8.5.0", "python-requests/2.32", "Wget/1.21"]
USERS = ["ops", "backup", "lab", "finance", "admin", "root"]

Scenario = Callable[[Random, float, str], list[Frame]]


def _words(random: Random, count: float) -> str:
    return " ".join(random.choices(WORDS, k=1 + min(int(count), 20_000)))


def _request(random: Random, host: str, path: str, tool_odds: float) -> str:
    tool = random.random() < tool_odds
    agent = random.choice(TOOLS if tool else BROWSERS)
    extra = "" if tool else f"Accept-Language: en\r\nCookie: id={random.getrandbits(64):x}\r\n"
    return f"GET {path} HTTP/1.1\r\nHost: {host}\r\nUser-Agent: {agent}\r\n{extra}\r\n"


def _response(body: str, status: str = "200 OK") -> str:
    headers = f"Content-Type: text/html\r\nContent-Length: {len(body)}"
    return f"HTTP/1.1 {status}\r\n{headers}\r\n\r\n{body}"


def web(random: Random, time: float, client: str, flood: bool = False) -> list[Frame]:
    server = WEB if flood or random.random() < 0.5 else random.choice(OUTSIDE)
    talk = Conversation(random, time, client, server, 80).open()
    host = "intranet.example" if server == WEB else f"{random.choice(WORDS)}.example"
    for _ in range(1 + int(random.expovariate(2 if flood else 0.7))):
        path = f"/{random.choice(WORDS)}.html"
        if random.random() < (0.8 if flood else 0.08):
            path = f"/search?q={random.getrandbits(32)}"
        talk.say(CLIENT, _request(random, host, path, 0.6 if flood else 0.1))
        if random.random() < (0.4 if flood else 0.02):
            talk.say(SERVER, _response("busy", "503 Service Unavailable"))
        else:
            talk.say(SERVER, _response(_words(random, random.lognormvariate(6, 1.4))))
        talk.wait(0.05 if flood else 1)
    return talk.close(reset=random.random() < (0.5 if flood else 0.1))


def poll(random: Random, time: float, client: str, bot: bool = False) -> list[Frame]:
    """Return the frames of a software updater, or of a bot that fetches its orders."""
    talk = Conversation(random, time, client, random.choice(OUTSIDE), 80).open()
    path = "/gate" if bot and random.random() < 0.6 else "/update"
    token = random.randbytes(random.randint(8, 24) if bot else random.randint(4, 12)).hex()
    talk.say(CLIENT, _request(random, "cdn.example", f"{path}?id={token}", 0.7))
    order = bot and random.random() < 0.4
    talk.say(SERVER, _response(random.randbytes(40).hex() if order else _words(random, 8)))
    return talk.close()


def dns(random: Random, time: float, client: str) -> list[Frame]:
    talk = Conversation(random, time, client, RESOLVER, 53, tcp=False)
    name, number = random.choice(WORDS).encode(), random.getrandbits(16)
    question = bytes([len(name)]) + name + b"\7example\0\0\1\0\1"
    talk.say(CLIENT, struct.pack("!6H", number, 0x0100, 1, 0, 0, 0) + question)
    answer = struct.pack("!3HIH4B", 0xC00C, 1, 1, 300, 4, 198, 51, 100, random.randrange(10, 40))
    talk.say(SERVER, struct.pack("!6H", number, 0x8180, 1, 1, 0, 0) + question + answer)
    return talk.close()


def mail(random: Random, time: float, client: str) -> list[Frame]:
    talk = Conversation(random, time, client, MAIL, 25).open()
    talk.say(SERVER, "220 mail.example ESMTP\r\n")
    text = _words(random, random.lognormvariate(5, 1.3))
    for command, reply in (
        (f"EHLO [{client}]", "250 hello"),
        (f"MAIL FROM:<{random.choice(USERS)}@site.example>", "250 ok"),
        (f"RCPT TO:<{random.choice(USERS)}@site.example>", "250 ok"),
        ("DATA", "354 go on"),
        (f"Subject: {_words(random, 3)}\r\n\r\n{text}\r\n.", "250 queued"),
        ("QUIT", "221 bye"),
    ):
        talk.say(CLIENT, command + "\r\n")
        talk.say(SERVER, reply + "\r\n")
    return talk.close()


def ssh(random: Random, time: float, client: str, guess: bool = False) -> list[Frame]:
    talk = Conversation(random, time, client, FILES, 22).open()
    scripted = random.random() < (0.7 if guess else 0.15)
    talk.say(SERVER, "SSH-2.0-OpenSSH_9.2\r\n")
    talk.say(CLIENT, f"SSH-2.0-{'libssh_0.10' if scripted else 'OpenSSH_9.6'}\r\n")
    for side, size in ((CLIENT, 600 if scripted else 1200), (SERVER, 1000)):
        talk.say(side, struct.pack("!IBB", size + 2, 4, 20) + random.randbytes(size))
    for _ in range(3):
        talk.wait(0.4 if scripted else 2)
        talk.say(CLIENT, random.randbytes(84))
        talk.say(SERVER, random.randbytes(52))
        if random.random() < (0.03 if guess else 0.7):
            for _ in range(random.randint(1, 15)):
                talk.wait(0.8)
                talk.say(CLIENT, random.randbytes(36))
                talk.say(SERVER, random.randbytes(random.randint(36, 700)))
            break
    return talk.close()


def ftp(random: Random, time: float, client: str, guess: bool = False) -> list[Frame]:
    talk = Conversation(random, time, client, FILES, 21).open()
    talk.say(SERVER, "220 files.example ready\r\n")
    for _ in range(3):
        talk.say(CLIENT, f"USER {random.choice(USERS[3:] if guess else USERS[:5])}\r\n")
        talk.say(SERVER, "331 password please\r\n")
        talk.wait(0.3 if guess else 1)
        talk.say(CLIENT, f"PASS {random.choice(WORDS)}{random.randrange(100)}\r\n")
        if random.random() < (0.05 if guess else 0.65):
            talk.say(SERVER, "230 logged in\r\n")
            talk.say(CLIENT, f"SIZE {random.choice(WORDS)}.pdf\r\n")
            talk.say(SERVER, f"213 {random.getrandbits(20)}\r\n")
            break
        talk.say(SERVER, "530 login incorrect\r\n")
    return talk.close()


def modbus(random: Random, time: float, client: str, rogue: bool = False) -> list[Frame]:
    talk = Conversation(random, time, client, PLC, 502).open()
    for number in range(random.randint(1, 8)):
        if random.random() < (0.6 if rogue else 0.08):  # write a register; the PLC echoes it
            value = random.randrange(2000 if rogue else 500)
            ask = answer = struct.pack("!BHH", 6, random.randrange(16), value)
        else:
            ask = struct.pack("!BHH", 3, random.randrange(16), 2)
            answer = struct.pack("!BBHH", 3, 4, random.randrange(500), random.randrange(500))
        for side, unit in ((CLIENT, ask), (SERVER, answer)):
            talk.say(side, struct.pack("!HHHB", number, 0, len(unit) + 1, 1) + unit)
        talk.wait(0.5 if rogue else 1)
    return talk.close()


def probe(random: Random, time: float, client: str, scan: bool = False) -> list[Frame]:
    """Return the frames of a health check, or of a port scan."""
    services = [(WEB, 80), (MAIL, 25), (FILES, 21), (FILES, 22), (PLC, 502)]
    server, port = random.choice(services)
    if random.random() < (0.8 if scan else 0.1):
        port = random.randrange(1, 1024)
    talk = Conversation(random, time, client, server, port)
    talk.segment(CLIENT, SYN)
    if (server, port) not in services:
        talk.segment(SERVER, RST | ACK)
        return talk.frames
    talk.segment(SERVER, SYN | ACK)
    return talk.close(reset=True)


NORMAL: dict[Scenario, int] = {
    web: 32, dns: 22, modbus: 14, poll: 8, mail: 7, ssh: 7, ftp: 6, probe: 4,
}  # fmt: skip
ATTACKS: dict[str, list[Scenario]] = {
    "scan": [partial(probe, scan=True)],
    "password-guessing": [partial(ssh, guess=True), partial(ftp, guess=True)],
    "http-flood": [partial(web, flood=True)],
    "botnet": [partial(poll, bot=True)],
    "modbus-write": [partial(modbus, rogue=True)],
}
