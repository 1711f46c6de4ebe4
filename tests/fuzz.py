"""Damages valid input at random. Each parser must give a result or a NetrepError.

The tests run a few rounds. For a long run: python tests/fuzz.py ROUNDS [FIRST_SEED]
With NUMBA_BOUNDSCHECK=1 and an empty NUMBA_CACHE_DIR, a compiled loop that strays raises.
"""

import logging
import os
import random
import sys
import tempfile
from collections import Counter
from pathlib import Path

import polars as pl
from capture.test_capture_formats import FORMS
from datasets import test_published as published
from packets import ethernet, meter_bytes, pcap, tcp

from netrep.capture import by_rules, labels, meter
from netrep.datasets import cse_cic_ids2018, iscx2012, kdd, table, unsw_nb15
from netrep.errors import NetrepError

TALK = pcap([ethernet(tcp(flags, seq, b"GET / HTTP/1.1\r\n")) for seq, flags in enumerate("SAAFR")])
PIECES = [
    b"\0",
    b"\xff",
    b'"',
    b",",
    b";",
    b"\n",
    b"\r",
    b"<",
    b">",
    b"&",
    b"-",
    b".",
    b"9" * 25,
    b" ",
]


def capture(data):
    flows, summary = meter_bytes(data, Path())
    assert flows["packets"].sum() + sum(summary["skipped"].values()) == summary["packets"]


def reader(module, name, *settings):
    def read(data):
        Path(name).write_bytes(data)
        facts = module.run(Path(), name, "label", *settings)
        assert len(pl.read_parquet("flows.parquet")) == facts["rows"] > 0

    return read


def packet_labels(data):
    Path("labels.csv").write_bytes(data)
    assert len(labels.read_packet_labels(Path("labels.csv"), None)) <= data.count(b"\n") + 1


def rules(data):
    if not Path("talk").exists():
        Path("talk").mkdir()
        Path("talk.pcap").write_bytes(TALK)
        meter.run(Path("talk"), ["talk.pcap"], idle=9, active=9, payload_bytes=9)
    Path("rules.csv").write_bytes(data)
    by_rules.run(Path(), "talk", [], ["rules.csv"], "UTC", 0, "normal")
    assert not pl.read_parquet("labels.parquet")["label"].has_nulls()


CIC = published.CIC_HEADER + published.cic("02/03/2018 01:10:00", "Bot") * 2
TABLE = 'Title\nid,a,b,when,label\n1,2.5,"x,y",2020-01-01,n\n2,,z,2020-01-02,a\n3,0x1,z,,a\n'
RULES = "label,src,ports,protocol,start\nx,10.0.0.0/8,1-9000,tcp,1970-01-01 00:00\ny,::1,,6,\n"
PARSERS = {
    "capture": (capture, [*FORMS.values(), TALK]),
    "table": (reader(table, "t.csv", [], None), [TABLE, "a;label\n1,5;x\n1.000,25;y\n"]),
    "kdd": (
        reader(kdd, "k"),
        [f"{published.KDD}smurf.\n" * 2, f"{published.ARFF}{published.KDD}normal"],
    ),
    "unsw": (
        reader(unsw_nb15, "u.csv"),
        [published.unsw_raw("0x1", "DoS") * 2, "id,a,attack_cat,label\n1,2,DoS,1\n"],
    ),
    "2018": (reader(cse_cic_ids2018, "c.csv"), [CIC]),
    "iscx": (reader(iscx2012, "i.xml"), [published.xml(published.iscx("Attack"))]),
    "packet labels": (packet_labels, ["frame;label\n1;0\n2;1\n3;0\n", "0\n1\n"]),
    "rules": (rules, [RULES, "10.0.0.9,10.0.0.2\n::1\n"]),
}


def fuzz(name, seed):
    """Whether the damaged input was 'read' or 'refused'."""
    parse, samples = PARSERS[name]
    draw = random.Random(f"{name} {seed}")
    sample = draw.choice(samples)
    data = bytearray(sample.encode() if isinstance(sample, str) else sample)
    for _ in range(draw.randint(1, 4)):
        at, piece = draw.randrange(len(data) + 1), draw.choice([*PIECES, draw.randbytes(1)])
        if name == "capture" and draw.random() < 0.9:  # a shift would only break the container
            data[at : at + 1] = draw.choice([b"\0", b"\xff", draw.randbytes(1)])
        else:
            data[at : at + draw.choice([0, 1, 1, 5, 50])] = piece * draw.randint(0, 1)
    try:
        parse(bytes(data))
    except NetrepError:
        return "refused"
    return "read"


if __name__ == "__main__":
    logging.disable()
    rounds, first = int(sys.argv[1]), int((sys.argv[2:] or [0])[0])
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for name in PARSERS:
            outcomes = Counter()
            for seed in range(first, first + rounds):
                try:
                    outcomes[fuzz(name, seed)] += 1
                except (Exception, pl.exceptions.PanicException) as error:
                    outcomes["CRASHED"] += 1
                    print(f"{name}, seed {seed}: {error!r}"[:200])
            print(name, dict(outcomes), flush=True)
