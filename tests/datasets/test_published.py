"""The five datasets: real files where we have them, and made-up ones in each publisher's format."""

import base64
import gzip
import random
import zipfile
from datetime import UTC, datetime
from pathlib import Path

import polars as pl
import pytest
from conftest import one_study, run_study
from packets import ethernet, pcap, tcp, udp

from netrep.datasets import cse_cic_ids2018, iscx2012, kdd, unsw_nb15
from netrep.datasets.columns import choose_features
from netrep.errors import NetrepError
from netrep.store.files import read_json


def read(reader, name, content=None, label="label"):
    if content is not None:
        Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    facts = reader.run(Path(), str(name), label)
    return pl.read_parquet("flows.parquet"), facts


def counts(table, column="label"):
    return dict(table[column].value_counts().iter_rows())


def features(*tables):
    return list(choose_features(list(tables), "strict", [], [])[0])


def summary():
    return read_json(Path("results/studies/s/datasets.json"))["own"]


def kdd_counts(normal, dos, probe, r2l, u2r):
    return locals()


@pytest.mark.parametrize(
    ("dataset", "name", "published"),
    [
        ("nsl-kdd", "KDDTrain+.txt", kdd_counts(67_343, 45_927, 11_656, 995, 52)),
        ("nsl-kdd", "KDDTrain+_20Percent.txt", kdd_counts(13_449, 9_234, 2_289, 209, 11)),
        ("nsl-kdd", "KDDTest+.txt", kdd_counts(9_711, 7_458, 2_421, 2_754, 200)),
        ("nsl-kdd", "KDDTest-21.txt", kdd_counts(2_152, 4_342, 2_402, 2_754, 200)),
        ("nsl-kdd", "KDDTest-21.arff", {"normal": 2_152, "anomaly": 9_698}),
        ("kdd99", "kddcup.data_10_percent.gz", kdd_counts(97_278, 391_458, 4_107, 1_126, 52)),
        ("kdd99", "corrected.gz", kdd_counts(60_593, 229_853, 4_166, 16_189, 228)),
    ],
)
def test_real_kdd_files_have_the_published_counts(here, real_data, dataset, name, published):
    table, facts = read(kdd, real_data(dataset) / name)
    assert (counts(table), facts["skipped"]) == (published, {})
    assert len(features(table)) == 41


def test_real_unsw_files_have_the_published_counts_and_no_answer_among_the_features(
    here, real_data
):
    folder = real_data("unsw-nb15")
    table, _ = read(unsw_nb15, folder / "UNSW_NB15_testing-set.csv")
    assert counts(table) == {
        "normal": 37_000, "generic": 18_871, "exploits": 11_132, "fuzzers": 6_062, "dos": 4_089,
        "reconnaissance": 3_496, "analysis": 677, "backdoor": 583, "shellcode": 378, "worms": 44,
    }  # fmt: skip
    assert len(features(table)) == 42
    raw = [read(unsw_nb15, path)[0] for path in sorted(folder.glob("raw-excerpts/*.csv"))]
    assert sum(map(len, raw)) == 3_510
    assert set(features(table)) ^ set(features(*raw)) == {"rate", "dst_port"}


def test_real_2018_and_iscx_excerpts_read(here, real_data):
    paths = sorted(real_data("cse-cic-ids2018").rglob("*.csv"))
    tables = [read(cse_cic_ids2018, path)[0] for path in paths]
    assert (sum(map(len, tables)), len(features(*tables))) == (9_064, 78)
    assert len({name for table in tables for name in table["attack"]}) == 15

    folder = real_data("iscx2012")
    flows = "".join(path.read_text() for path in sorted(folder.glob("*.xmlfrag")))
    table, _ = read(iscx2012, "TestbedTueJun15-1Flows.xml", f"<dataroot>{flows}</dataroot>")
    assert table.select("label", "duration").rows() == [("normal", 844), ("ddos", 0)]
    unlabelled = (folder / "unlabelled-ssh-flows.xml").read_text().replace(">unk<", ">Normal<")
    assert len(read(iscx2012, "ssh.xml", unlabelled)[0]) == 2_944


KDD = "0,tcp,http,SF," + "1," * 37
ARFF = "@relation 'x'\n" + "@attribute 'a' {'b', 'c'}\n" * 42 + "@data\n"


def test_kdd_rows_give_a_name_and_a_family_but_no_difficulty(here):
    for text in f"{KDD}normal,21\n{KDD}mscan,7\n", f"{KDD}normal.\n{KDD}mscan.\n":
        table, _ = read(kdd, "k", text)
        assert table.select("label", "attack").rows() == [("normal", "normal"), ("probe", "mscan")]
        assert features(table) == kdd.FEATURES
    assert read(kdd, "k", label="attack")[0]["label"].to_list() == ["normal", "mscan"]
    assert counts(read(kdd, "k.arff", f"{ARFF}{KDD}anomaly\n")[0]) == {"anomaly": 1}
    with pytest.raises(NetrepError, match=r"line 3.*cut"):
        read(kdd, "k", f"{KDD}normal,21\n{KDD}normal,21\n{KDD[:30]}")


def test_a_category_and_an_attack_that_only_the_test_set_has_are_scored(here):
    draw = random.Random(0)
    rows = [f"{draw.random()},{KDD[2:]}{name}." for name in ["normal", "smurf"] * 30]
    Path("train").write_text("\n".join(rows))
    Path("test").write_text("\n".join([*rows[:3], KDD.replace("http", "irc") + "xterm."]))
    dataset = {"format": "kdd99", "files": "train", "test": {"t": "test"}}
    (row,) = run_study(one_study(dataset, task="multiclass"))
    assert summary()["counts"]["t"] == {"normal": 2, "dos": 1, "u2r": 1}
    assert (row["n_test"], float(row["accuracy"]) <= 0.75) == ("4", True)


def unsw_raw(port, category, blank="0"):
    numbers = ["1"] * 7, ["1"] * 14, ["1"] * 7, ["1"] * 7
    cells = ["10.0.0.1", port, "10.0.0.2", port, "tcp", "FIN", *numbers[0], "-", *numbers[1]]
    cells += ["1421927414", "1421927415", *numbers[2], blank, blank, blank, *numbers[3]]
    return ",".join([*cells, category, "1" if category else "0"]) + "\r\n"


def test_unsw_raw_files_with_every_quirk(here):
    rows = [("80", ""), ("0x000b", " Fuzzers "), ("-", "Backdoors", " "), ("21", "Backdoor", "")]
    table, _ = read(unsw_nb15, "raw.csv", "\ufeff" + "".join(unsw_raw(*row) for row in rows))
    assert table.select("dst_port", "label", "ct_ftp_cmd").rows() == [
        (80, "normal", 0),
        (11, "fuzzers", 0),
        (None, "backdoor", None),
        (21, "backdoor", None),
    ]
    assert table["src_ip"][0] == "10.0.0.1"
    assert table["start"][0] == datetime(2015, 1, 22, 11, 50, 14, tzinfo=UTC)
    assert not {"src_ip", "src_port", "start", "end", "attack_cat"} & set(features(table))


@pytest.mark.parametrize(("name", "rows"), [("training", 82_332), ("testing", 175_341)])
def test_swapped_unsw_sets_are_noticed(here, name, rows):
    text = "\ufeffid,dur,attack_cat,label\r\n" + "1,0.5,Normal,0\r\n" * rows
    with pytest.raises(NetrepError, match="swap them back"):
        read(unsw_nb15, f"UNSW_NB15_{name}-set.csv", text)
    assert features(read(unsw_nb15, "right.csv", text)[0]) == ["dur"]


CIC_HEADER = "Dst Port,Protocol,Timestamp,Flow Duration,Flow Byts/s,Init Bwd Win Byts"
CIC_HEADER += "".join(f",Stat {n}" for n in range(73)) + ",Label\n"


def cic(time, label, duration=5, rate="1.5", front=""):
    return f"{front}80,6,{time},{duration},{rate},-1{',0' * 73},{label}\n"


def test_2018_files_with_every_quirk(here):
    odd = [
        cic("02/03/2018 08:47:38", "Benign", rate="NaN"),
        CIC_HEADER,
        cic("02/03/2018 01:10:00", "Infilteration", rate="Infinity"),
        cic("10/01/1970 12:04:26", "Brute Force -Web", duration=-188505, rate=""),
    ]
    table, facts = read(cse_cic_ids2018, "Friday.csv", CIC_HEADER + "".join(odd))
    assert facts == {"rows": 3, "skipped": {"repeated header": 1}}
    assert table.select("start", "label", "flow_duration", "init_bwd_win_byts").rows() == [
        (datetime(2018, 3, 2, 8, 47, 38), "benign", 5, -1),
        (datetime(2018, 3, 2, 13, 10), "infiltration", 5, -1),
        (datetime(1970, 1, 10, 12, 4, 26), "web", -188505, -1),
    ]
    assert str(table["flow_byts_s"].to_list()) == "[nan, inf, None]"

    wide = "Flow ID,Src IP,Src Port,Dst IP," + CIC_HEADER
    for minute in range(10, 60):
        for label in "Benign", "DoS attacks-Hulk", "DoS attacks-GoldenEye":
            time, front = f"20/02/2018 09:{minute}:00", "a-b,10.0.0.1,4000,10.0.0.2,"
            wide += cic(time, label, len(label), front=front)
    Path("Thuesday.csv").write_text(wide)
    (row,) = run_study(
        one_study({"format": "cse-cic-ids2018", "files": "*.csv"}, task="multiclass")
    )
    found = summary()
    assert (found["rows"], found["skipped"]) == (153, {"repeated header": 1})
    assert (len(found["features"]), found["rare"]) == (78, ["infiltration", "web"])
    assert row["split_by"] == "time"
    assert float(row["accuracy"]) > 0.9  # so both DoS attacks were in training


def iscx(tag, start="13:05:15", stop="13:05:17", port=40000, extra="", day=14):
    fields = {
        "appName": "HTTPWeb",
        "totalSourceBytes": 378,
        "sourcePayloadAsBase64": base64.b64encode(b"GET /\r\n").decode(),
        "destinationPayloadAsBase64": base64.b64encode(b"200").decode(),
        "source": "10.0.0.9",
        "protocolName": "tcp_ip",
        "sourcePort": port,
        "destination": "10.0.0.2",
        "destinationPort": 7000,
        "startDateTime": f"2010-06-{day}T{start}",
        "stopDateTime": f"2010-06-{day}T{stop}",
        "Tag": tag,
    }
    inside = "".join(f"<{name}>{value}</{name}>\n" for name, value in fields.items())
    return f"<TestbedMonJun14Flows>{extra}{inside}</TestbedMonJun14Flows>\n"


def xml(*flows):
    return f'<?xml version="1.0" encoding="UTF-8"?>\n<dataroot>\n{"".join(flows)}</dataroot>\n'


def test_iscx_xml_with_every_quirk(here):
    junk = "<sensorInterfaceId>1</sensorInterfaceId><sourcePayloadAsUTF>a&b\0\x01 &#0;"
    sparse = "<TestbedSatJun12><Tag>Normal</Tag><sourcePayloadAsBase64/></TestbedSatJun12>"
    text = xml(iscx("Attack", extra=junk + "\xff</sourcePayloadAsUTF>", day=13), sparse)
    table, _ = read(iscx2012, "TestbedMonJun14Flows.xml", text.encode("latin-1"))
    assert table.select("label", "payload", "src_bytes", "duration", "start").rows() == [
        ("http-dos", b"GET /\r\n200", 378, 2, datetime(2010, 6, 13, 16, 5, 15, tzinfo=UTC)),
        ("normal", b"", None, None, None),
    ]
    assert features(table) == "dst_port src_bytes protocol application duration payload".split()


def test_iscx_converted_to_csv(here):
    text = "generated,appName,source,startDateTime,stopDateTime,Label\n"
    text += "3/11/2014 18:21,SSH,10.0.0.9,6/13/2010 22:57,6/13/2010 22:58,Attack\n"
    table, _ = read(iscx2012, "flows.csv", text)
    assert table.select("label", "duration").rows() == [("infiltration", 60)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (xml(iscx("Normal"))[:-30], "not whole XML"),
        (xml(iscx("Normal"), iscx("unk")), "row 2: its tag cannot be read"),
        (xml(iscx("Normal", start="noon")), "row 1: its startdatetime cannot be read"),
        (xml(), "has no rows"),
        (
            '<!DOCTYPE d [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]><d><f><Tag>&b;</Tag></f></d>',
            "entities",
        ),
    ],
)
def test_bad_iscx_xml_is_refused(here, text, message):
    with pytest.raises(NetrepError, match=message):
        read(iscx2012, "flows.xml", text)


def test_iscx_captures_take_the_label_of_the_overlapping_xml_flow_and_are_sampled(here):
    noon = datetime(2010, 6, 14, 15, tzinfo=UTC).timestamp()
    frames, times, flows = [], [], []
    for minute in range(60):  # all on one pair of endpoints, so only the time tells them apart
        is_attack = minute % 3 == 0
        # The XML's source is the capture's destination.
        frames.append(ethernet(tcp("S", minute, b"!" * (50 * is_attack), back=True)))
        times.append(noon + 60 * minute + 0.7)
        flows.append(iscx("Attack" if is_attack else "Normal", *[f"12:{minute:02}:00"] * 2))
    frames += [ethernet(udp(b"", (port, 7000))) for port in range(39990, 40005)]
    Path("data/iscx2012").mkdir(parents=True)
    Path("day.pcap.gz").write_bytes(gzip.compress(pcap(frames, times + times[-1:] * 15)))
    with zipfile.ZipFile("data/iscx2012/labeled_flows_xml.zip", "w") as archive:
        archive.writestr("xml/TestbedMonJun14Flows.xml", xml(*flows))
        archive.writestr("xml/readme.txt", "")
    dataset = {
        "format": "capture",
        "files": "day.pcap.gz",
        "labels": {"from": "iscx-xml", "files": "{data_dir}/iscx2012/TestbedMonJun14Flows.xml"},
        "sample": {"normal": 30, "attack": 15},
    }
    (row,) = run_study(one_study(dataset, task="multiclass", split={"by": "random"}))
    found = summary()
    assert (found["classes"], found["matched_share"]) == ({"http-dos": 20, "normal": 55}, 0.8)
    assert sum(part["http-dos"] for part in found["counts"].values()) == 15
    assert (found["not_sampled"], row["accuracy"]) == (30, "1.0")
