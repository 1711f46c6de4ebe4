"""`netrep init` accounts for every file, and asks where it cannot tell."""

import bz2
import gzip
import lzma
import tarfile
import zipfile
from pathlib import Path

import polars as pl
import pytest
import yaml
from conftest import invoke, run_study, split_folder, toy_table
from packets import ethernet, pcap, udp

from netrep.errors import NetrepError
from netrep.store.records import read_record


def capture(size=5):
    return pcap([ethernet(udp(bytes(size + port % 7), (port, 53))) for port in range(2000, 2030)])


def lay_out(*names):
    for at, name in enumerate(names):
        Path("in", name).parent.mkdir(parents=True, exist_ok=True)
        Path("in", name).write_bytes(capture(100 * at))


def classes_after_init(*arguments):
    """The flows of each class in the study that it writes, the normal classes, and what it said."""
    said = invoke("init", *arguments)
    config = yaml.safe_load(Path("netrep.yaml").read_text())
    Path("netrep.yaml").unlink()
    study = config["studies"]["mine"]
    study |= {"representations": "log-scaled", "classifiers": study["classifiers"][0]}
    folder = split_folder(run_study(config)[0])
    normal = pl.read_parquet(folder / "train.labels.parquet").filter("normal")["label"]
    return read_record(folder).summary["classes"], set(normal), said


def test_linked_and_packed_classes_count_and_hidden_folders_do_not(here):
    lay_out("normal/a.pcap", ".Trash/old.pcap", "normal/.copy/a.pcap", "../elsewhere/a.pcap")
    Path("in/linked").symlink_to(here / "elsewhere")
    Path("in/normal/loop").symlink_to(here / "in")
    Path("in/normal/notes.txt").write_text("Monday")
    for suffix, module in ("gz", gzip), ("bz2", bz2), ("xz", lzma), ("pcap", gzip):
        Path("in", suffix).mkdir()
        Path("in", suffix, f"c.{suffix}").write_bytes(module.compress(capture()))
    Path("in/zip").mkdir()
    with zipfile.ZipFile("in/zip/c.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("c.pcap", capture())
    found, _, said = classes_after_init("in")
    assert found == dict.fromkeys("bz2 gz linked normal pcap xz zip".split(), 30)
    for name in ".Trash", "normal/.copy", "normal/loop", "normal/notes.txt":
        assert name in said


@pytest.mark.parametrize(
    ("folders", "options", "expected"),
    [
        ("normal/mon normal/tue attack/mon attack/tue", [], "attack normal"),
        ("mon/normal tue/normal mon/attack tue/attack", [], "attack normal"),
        ("Benign/web Benign/mail Malware/zeus Malware/virut", [], "Benign Malware"),
        ("normal attack/scan attack/flood", [], "flood normal scan"),
        ("camera/2024-03-01 camera/2024-03-02 plug/2024-03-01 plug/2024-03-02", [], "camera plug"),
        ("acme/camera acme/plug zenith/bulb", [], "bulb camera plug"),
        ("lab/camera lab/plug home/camera home/plug", ["--label", "lab"], "home lab"),
        ("monday tuesday", [], "normal"),
        ("camera plug", ["--no-labels"], "normal"),
    ],
)
def test_the_classes_are_the_level_of_folders_that_names_them(here, folders, options, expected):
    lay_out(*(f"{folder}/c.pcap" for folder in folders.split()))
    assert list(classes_after_init("in", *options)[0]) == expected.split()


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (
            "lab/camera/c lab/plug/c home/camera/c home/plug/c",
            "add --label home .* or --label camera",
        ),
        ("normal/c scan/c stray", "stray lies beside the classes' folders"),
        ("benign.pcap ddos.pcap", "ddos.pcap suggests that in has classes"),
        ("attack/c", "suggests that in has classes"),
    ],
)
def test_a_layout_that_leaves_the_classes_open_is_refused(here, names, message):
    lay_out(*names.split())
    with pytest.raises(NetrepError, match=message):
        invoke("init", "in")
    assert not Path("netrep.yaml").exists()


def test_what_may_hold_a_class_or_labels_but_cannot_be_read_is_refused(here):
    lay_out("normal/a.pcap", "normal/b.pcap")
    Path("in/attack").mkdir()
    with pytest.raises(NetrepError, match="attack suggests"):
        invoke("init", "in")
    with tarfile.open("in/attack/all.tar.gz", "w:gz") as archive:
        archive.add("in/normal")
    with pytest.raises(NetrepError, match=r"all\.tar\.gz is an archive"):
        invoke("init", "in")
    Path("in/normal/a.csv").write_text("0\n1\n" * 15)
    with pytest.raises(NetrepError, match="1 tables for 2 captures"):
        invoke("init", "in/normal")


def labelled(name, normal, attack):
    frame = toy_table("t.csv", 200).sort("label", descending=True)
    label = pl.col("label").replace({"normal": normal, "dos": attack}).alias(name)
    frame.select("size", label, "noise").select("size", "noise", name).write_csv("t.csv")


@pytest.mark.parametrize(
    ("name", "normal", "attack"),
    [
        ("Phase", "Benign", "Foothold"),
        ("parents   label   detail", "-   Benign   -", "-   Malicious   Beacon"),
        ("is_anomaly", "False", "True"),
        ("z", "0", "1"),
    ],
)
def test_a_column_that_looks_like_a_label_is_named_and_then_taken(here, name, normal, attack):
    labelled(name, normal, attack)
    with pytest.raises(NetrepError, match="looks like a column of labels: add --label") as caught:
        invoke("init", "t.csv")
    column = str(caught.value).split("--label ")[1].split(";")[0]
    found, harmless, _ = classes_after_init("t.csv", "--label", column)
    assert (len(found), harmless) == (2, {" ".join(normal.split())})
    assert "without labels" in invoke("init", "t.csv", "--no-labels")


@pytest.mark.parametrize(
    ("name", "normal", "attack", "options"),
    [
        ("Labels", "0", "1", []),
        ("label", "BenignTraffic", "Abnormal", []),
        ("label", "non-attack", "non-benign", []),
        ("label", "web", "dos", ["--normal", "WEB"]),
        ("label", "flow=Background", "flow=Botnet", ["--normal", "*background*"]),
    ],
)
def test_the_normal_class_is_found_by_its_words_or_named(here, name, normal, attack, options):
    labelled(name, normal, attack)
    assert classes_after_init("t.csv", *options)[1] == {normal}


def test_it_says_when_no_class_is_normal_and_asks_when_it_cannot_tell(here):
    labelled("label", "flow=Background", "flow=Botnet")
    with pytest.raises(NetrepError, match="unclear whether 'flow=Background' is an attack"):
        invoke("init", "t.csv")
    labelled("label", "web", "mail")
    assert "raise no alarms" in classes_after_init("t.csv")[2]
    best = "results/studies/mine/best/mine"
    assert "No alarms: this model names classes" in invoke("score", best, "t.csv", "-o", "s.csv")


def test_tables_in_folders_of_classes_are_not_taken_as_normal(here):
    for name in "normal", "attack":
        Path("in", name).mkdir(parents=True)
        toy_table("t.csv").drop("label").write_csv(f"in/{name}/t.csv")
    with pytest.raises(NetrepError, match="give its tables a column"):
        invoke("init", "in")
