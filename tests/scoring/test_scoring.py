"""`netrep score`, `export`, `init` and the Python API."""

import json
import pickle
import re
import shutil
import zipfile
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest
import yaml
from conftest import BEST, ROOT, one_study, run_study, runs, table, toy_table
from conftest import invoke as command
from packets import ethernet, pcap, udp

import netrep
from netrep.datasets.demo.generate import run as generate
from netrep.datasets.kdd import FEATURES
from netrep.errors import NetrepError
from netrep.methods.catalog import CATALOG
from netrep.report.build import write_study
from netrep.scoring import incidents
from netrep.store.plans import stored_plans
from netrep.store.records import read_record

CAPTURES = {
    "format": "capture",
    "files": ["a/demo.pcap"],
    "test": {"later": ["b/demo.pcap"]},
    "labels": {"from": "packets", "files": ["*/labels.csv"]},
}
# One model of each kind: every representation, and every classifier that is not a network's twin.
KINDS = [
    *((name, "qda") for name in CATALOG if CATALOG[name].kind == "representation"),
    *((name, "qda") for name in ("cnn", "denoise-ae", "byte-cnn", "dca", "one-hot")),
    ("byte-ngrams+packet-sequence+handcrafted", "lightgbm"),
    *(("packet-sequence", n) for n, m in CATALOG.items() if m.kind == "classifier"),
    *(("handcrafted", n) for n in ("dcnn", "autoencoder-error", "hybrid", "vote", "site")),
]
METHODS = {
    "best-first": {"base": "best-first", "params": {"budget": 45}},
    "vote": {"base": "vote-majority", "params": {"among": ["qda", "elm-rbf", "knn"]}},
    "site": {"base": "hybrid", "params": {"members": ["novelty-knn", "new-conversation"]}},
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("scoring")
    for name, size in ("a", 700), ("b", 300):
        (folder / name).mkdir()
        generate(folder / name, size, size)
    return folder


@pytest.fixture
def captures(project, monkeypatch):
    monkeypatch.chdir(project)
    return project


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(("representation", "classifier"), KINDS)
def test_scoring_its_test_captures_gives_what_the_evaluation_gave(
    captures, representation, classifier
):
    config = one_study(CAPTURES, representations=representation, classifiers=classifier, epochs=1)
    (row,) = run_study(config | {"methods": METHODS})
    command("export", BEST, "-o", "m.netrep")
    command("score", "m.netrep", "b/demo.pcap", "-o", "s.parquet")
    scored, stored = pl.read_parquet("s.parquet"), np.load(Path(row["model"], "later.npy"))
    assert (
        scored["prediction"].to_list() == np.take(["normal", "attack"], stored.argmax(1)).tolist()
    )
    is_margin = read_record(row["model"]).scores == "margin"
    np.testing.assert_allclose(scored["score"], stored[:, 1] - is_margin * stored[:, 0], atol=1e-6)
    split = read_record(row["model"]).settings.split
    normal = pl.read_parquet(Path(split, "later.labels.parquet"))["normal"]
    assert scored["alarm"].filter(normal).mean() == float(row["alarm_false_positive_rate"])
    assert scored["alarm"].filter(~normal).mean() == float(row["alarm_recall"])
    assert scored["reason"].is_not_null().equals(scored["alarm"])
    assert row["uses_addresses"] == str(classifier in ("new-conversation", "site")).lower()


def test_every_format_holds_the_same_rows_however_they_are_batched(captures, monkeypatch, tmp_path):
    run_study(one_study(CAPTURES, task="multiclass", protocol="paper"))
    expected = netrep.Model(BEST).score(["a/demo.pcap", "b/demo.pcap"])
    assert {"file", "src_ip", "dst_port", "start", "prediction", "score"} < set(expected.columns)
    assert "payload" not in expected.columns
    in_memory = netrep.Model(BEST).predict(pl.from_pandas(netrep.flows("a/demo.pcap").to_pandas()))
    assert in_memory["score"].equals(expected["score"].head(len(in_memory)))
    for name, size in (
        ("meter.BATCH", 1),
        ("tracker.FIRST_ROWS", 64),
        ("containers.CHUNK_BYTES", 9999),
    ):
        monkeypatch.setattr(f"netrep.capture.{name}", size)
    assert len(list(netrep.Model(BEST).reader(["a/demo.pcap", "b/demo.pcap"]))) > 10
    monkeypatch.chdir(tmp_path)  # a model's folder works from anywhere
    for name, read in (
        ("s.CSV", pl.read_csv),
        ("s.parquet", pl.read_parquet),
        ("s.jsonl", pl.read_ndjson),
    ):
        output = command(
            "score", captures / BEST, captures / "?/demo.pcap", "-o", name, "--incidents", "i.csv"
        )
        same = ["flow", "prediction", "alarm", "reason"]
        # Flows leave the meter as they end, so their order follows its tables' size.
        scored = read(name).with_columns(pl.col("file").str.strip_prefix(f"{captures}/"))
        assert scored.sort("file", "flow")[same].equals(expected.sort("file", "flow")[same])
        assert f"{expected['alarm'].sum():,} alarms" in output
        assert pl.read_csv("i.csv")["alarms"].sum() == expected["alarm"].sum()
    assert "OpenSSH" not in output + Path("s.CSV").read_text()


def test_the_summary_gives_the_share_of_packets_not_examined(captures, tmp_path):
    run_study(one_study(CAPTURES))
    for frames, share in ([ethernet(udp(b"x"))] * 3 + [bytes(60)], 25), ([bytes(60)], 100):
        (tmp_path / "c.pcap").write_bytes(pcap(frames))
        output = command("score", BEST, tmp_path / "c.pcap", "-o", tmp_path / "s.csv")
        assert f"Not examined: {share}.0% of {len(frames)} packets (1 not IP)" in output
        assert len(pl.read_csv(tmp_path / "s.csv")) == (share < 100)


def test_a_budget_in_alarms_a_day_is_a_share_of_a_days_normal_flows(captures):
    run_study(one_study(CAPTURES, classifiers="qda"))
    flows = netrep.flows("a/demo.pcap")
    days = (flows["start"].max() - flows["start"].min()) / timedelta(days=1)
    labels = pl.read_parquet("results/labels/*/labels.parquet", include_file_paths="from")
    normal = max(part.filter(label="normal").height for part in labels.partition_by("from"))
    tenth = 0.1 * normal / days
    (row,) = run_study(one_study(CAPTURES, classifiers="qda", alarms_a_day=tenth))
    thresholds = [
        netrep.Model(BEST, **given).threshold
        for given in ({}, {"alarms_a_day": tenth}, {"alarm_budget": 0.1})
    ]
    assert thresholds == [float(row["alarm_threshold"])] * 3
    assert netrep.Model(BEST, alarm_budget=0.01).threshold > thresholds[0]


def test_alarms_merge_by_host_pair_and_time():
    rows = [
        ("a", "b", 0, 0.6),
        ("b", "a", 4, 0.9),
        ("a", "b", 8, 0.7),
        ("a", "c", 1, 0.8),
        ("a", "b", 30, 0.5),
    ]
    alarms = pl.DataFrame(rows, ["src_ip", "dst_ip", "minute", "score"], orient="row")
    time = datetime(2020, 1, 1) + pl.duration(minutes="minute")
    singles = incidents.of_alarms(
        alarms.with_columns(start=time, end=time, reason=pl.format("r{}", "minute"))
    )
    merged = incidents.merged(pl.concat([incidents.merged(singles[::2]), singles[1::2]]))
    assert merged.select("dst_ip", "alarms", "reason").rows() == [
        ("b", 3, "r4"),
        ("c", 1, "r1"),
        ("b", 1, "r30"),
    ]
    assert merged[0, "end"] - merged[0, "start"] == timedelta(minutes=8)


def test_a_table_is_scored_without_labels_however_it_was_saved_and_alarms_have_reasons(here):
    toy_table("t.csv", 3000)
    run_study(one_study(table("t.csv")))
    Path("new.csv").write_text(
        "My export\n\nNOISE;Service;Size;extra\n0,1;web;-0,5;x\n0,2;=SSH;9,5;y\n"
    )
    command("score", BEST, "new.csv", "-o", "s.csv")
    scored = pl.read_csv("s.csv")
    assert scored.select("row", "prediction", "alarm").rows() == [
        (1, "normal", False),
        (2, "attack", True),
    ]
    assert "size 9.5 (usually -" in scored[1, "reason"]
    assert "service '=ssh' is rare" in scored[1, "reason"]
    within_range = pl.DataFrame({"size": [2.4], "noise": 0.0, "service": "web"})
    (reason,) = netrep.Model(BEST, alarm_budget=0.2).predict(within_range)["reason"]
    assert re.fullmatch(r"size 2\.4 \(\d+ times as common in attacks\)", reason)


def test_what_a_model_cannot_take_is_refused_with_the_reason(here, project):
    rows = [
        [str(i % 7), "tcp", "http", "SF", *[str(i % 2)] * 37, ["normal", "neptune"][i % 2]]
        for i in range(99)
    ]
    Path("kdd.txt").write_text("".join(",".join(row) + "\n" for row in rows))
    Path("bare.txt").write_text("".join(",".join(row[: len(FEATURES)]) + "\n" for row in rows))
    run_study(one_study({"format": "nsl-kdd", "files": "kdd.txt"}))
    model = netrep.Model(BEST)
    assert model.score("bare.txt")["prediction"].to_list()[:2] == ["normal", "attack"]
    with pytest.raises(NetrepError, match=r"is a capture, but this model learned from the columns"):
        model.score(project / "a/demo.pcap")
    with pytest.raises(NetrepError, match="need the flows' times"):
        netrep.Model(BEST, alarms_a_day=5)
    with pytest.raises(NetrepError, match="name one of results/studies/s/best/own"):
        netrep.Model("results/studies/s")
    with pytest.raises(NetrepError, match="not a whole export"):
        netrep.Model("kdd.txt")

    toy_table("t.csv").drop("noise").write_csv("narrow.csv")
    run_study(one_study(table("t.csv")))
    Path("s.csv").write_text("kept")
    with pytest.raises(NetrepError, match=r"narrow\.csv lacks noise"):
        command("score", BEST, "t.csv", "narrow.csv", "-o", "s.csv")
    with pytest.raises(NetrepError, match="also an input"):
        command("score", BEST, "t.csv", "-o", "./t.csv")
    assert Path("s.csv").read_text() == "kept"


def repacked(change):
    with zipfile.ZipFile("m.netrep") as old, zipfile.ZipFile("changed.netrep", "w") as new:
        for name in old.namelist():
            new.writestr(name, change(name, old.read(name)))
    return netrep.Model("changed.netrep")


def test_loading_an_export_runs_no_code_that_it_names(here):
    toy_table("t.csv")
    run_study(one_study(table("t.csv"), representations="dca", epochs=1))
    netrep.Model(BEST).export("m.netrep")
    Path("planted.py").write_text("open('ran', 'w')\nclass Net: ...\n")

    class Call:
        def __reduce__(self):
            return shutil.copy, ("t.csv", "ran")

    learned = pickle.loads(
        next(Path("results/representations").glob("own/*/*.pickle")).read_bytes()
    )
    learned.network = "planted.py:Net"
    for planted in Call(), learned:
        model = repacked(
            lambda n, data, p=planted: pickle.dumps(p, 5) if n.startswith("dca") else data
        )
        with pytest.raises(NetrepError, match="not netrep's code"):
            model.score("t.csv")
    assert not Path("ran").exists()
    with pytest.raises(NetrepError, match="newer netrep"):
        repacked(
            lambda n, data: json.dumps(json.loads(data) | {"format": 3}) if "json" in n else data
        )


def test_a_model_with_own_methods_scores_once_their_file_is_trusted(captures):
    shutil.copy(ROOT / "docs/examples/my_methods.py", "own.py")
    methods = {n: {"import": f"own.py:{n}"} for n in ("ByteShares", "Perceptron", "NearestMean")}
    study = {"representations": "ByteShares+Perceptron", "classifiers": "NearestMean", "epochs": 1}
    (row,) = run_study(one_study(CAPTURES, **study) | {"methods": methods})
    with pytest.raises(NetrepError, match=r"--trust own\.py"):
        netrep.Model(BEST).score("b/demo.pcap")
    predicted = netrep.Model(BEST, ["own.py"]).score("b/demo.pcap")["prediction"] == "attack"
    assert predicted.to_list() == np.load(Path(row["model"], "later.npy")).argmax(1).tolist()


def initialised(source):
    command("init", source)
    config = yaml.safe_load(Path("netrep.yaml").read_text())
    Path("netrep.yaml").unlink()
    return config, run_study(config)


def test_init_writes_a_working_config_for_each_kind_of_source(here, project):
    for folder, source in ("sorted/normal", "a"), ("sorted/scan", "b"), ("my [own]", "a"):
        Path(folder).mkdir(parents=True)
        shutil.copy(project / source / "demo.pcap", folder)
    Path("my [own]/notes.txt").write_text("Monday")
    frame = toy_table("t.csv")
    frame.rename({"label": "Class"}).with_columns(
        pl.col("Class").replace("normal", "web")
    ).write_csv("kinds.csv")
    Path("bare.csv").write_text("Our flows;;\n;;\n" + frame.drop("label").write_csv(separator=";"))
    expected = {
        "sorted": ("folder", "binary"),
        project / "a": ("packets", "binary"),
        "my [own]": ("none", "binary"),
        "t.csv": ("column", "binary"),
        "kinds.csv": ("column", "multiclass"),
        "bare.csv": ("none", "binary"),
    }
    for source, (labels, task) in expected.items():
        config, rows = initialised(source)
        assert (config["datasets"]["mine"]["labels"]["from"], rows[0]["task"]) == (labels, task)
        assert (rows[0]["validation_score"] == "") == (labels == "none")
    split = read_record(read_record(rows[0]["model"]).settings.split)
    assert (split.features, split.summary["rows"]) == (["size", "noise", "service"], 600)
    write_study(*stored_plans([Path("results/studies/mine")]))
    assert "detection is unmeasured" in Path("results/studies/mine/report.html").read_text()
    Path("netrep.yaml").write_text("mine")
    with pytest.raises(NetrepError, match="exists"):
        netrep.init("t.csv")


def test_the_api_runs_a_study_whose_winner_mlflow_loads(here):
    import mlflow.pyfunc

    frame = toy_table("t.csv")
    metrics = netrep.run(config=one_study(table("t.csv"), classifiers=["qda", "extra-trees"]))
    (winner,) = runs(here, query="tags.winner = 's'")
    assert winner.data.params["classifier"] == metrics[0, "classifier"]
    loaded = mlflow.pyfunc.load_model(f"{winner.info.artifact_uri}/model")
    expected = netrep.Model(BEST).score("t.csv")["score"].to_list()
    shouted = frame.select("noise", SIZE="size", Service=pl.col("service").str.to_uppercase())
    for given in shouted.to_pandas(), ["t.csv"]:
        assert loaded.predict(given)["score"].to_list() == expected
    with pytest.raises(NetrepError, match="No file matches gone"):
        netrep.run(config=one_study(table("gone.csv")))
