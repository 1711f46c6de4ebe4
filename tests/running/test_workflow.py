"""Through the commands, with the real Snakemake and the real MLflow."""

import copy
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import contextmanager, suppress

import mlflow
import polars as pl
import pytest
import yaml
from conftest import ROOT, netrep, one_study, read_metrics, rules_run, runs, table, toy_table
from mlflow import MlflowClient
from packets import ethernet, pcap, udp

from netrep.datasets.demo.generate import run as generate
from netrep.scoring.model import Model
from netrep.store.files import remove

CONFIG = one_study(
    {"format": "demo", "size": 600},
    representations=["handcrafted", "cnn"],
    classifiers=["extra-trees", "elm-rbf"],
    epochs=3,
)
CONTRACT = """dataset task protocol representation classifier seed fold test_set n_train n_test
    validation_score accuracy precision recall f1 macro_f1 roc_auc average_precision alarm_accuracy
    alarm_recall alarm_false_positive_rate fit_seconds predict_seconds model""".split()


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("first")
    result = netrep(folder, "run", config=CONFIG)
    assert result.returncode == 0, result.stderr
    return folder, result


@pytest.fixture
def project(first_run, tmp_path):
    """A finished project, moved to an awkward place."""
    return shutil.copytree(first_run[0], tmp_path / "my [1] project", symlinks=True)


def our_lines(result):
    return [line for line in result.stderr.splitlines() if line.startswith("netrep: ")]


def test_a_study_ends_in_a_table_a_ranking_and_a_winner(first_run):
    folder, result = first_run
    rows = read_metrics(folder, "s")
    assert len(rows) == 4
    assert all(row[column] for row in rows for column in CONTRACT if column != "precision")
    assert (folder / "results/studies/s/best/own").resolve() == folder / rows[0]["model"]
    assert "own (synthetic traffic), binary, strict protocol" in result.stdout
    assert f"{float(rows[0]['validation_score']):.4f}" in result.stdout


def test_mlflow_has_every_model_and_the_networks_curves(first_run):
    folder, _ = first_run
    for row in read_metrics(folder, "s"):
        query = " and ".join(
            f"params.{k} = '{row[k]}'" for k in ("dataset", "representation", "classifier")
        )
        (run,) = runs(folder, query=query)
        assert run.data.metrics["test_roc_auc"] == pytest.approx(float(row["roc_auc"]))
        assert (run.info.status, run.data.params["synthetic"]) == ("FINISHED", "true")
    (network,) = runs(folder, "networks")
    client = MlflowClient(f"sqlite:///{folder}/results/mlflow.db")
    assert [m.step for m in client.get_metric_history(network.info.run_id, "validation_loss")] == [
        1,
        2,
        3,
    ]


def test_a_moved_project_keeps_its_plots_and_snakemake_makes_its_own_report(project):
    assert netrep(project, "run", "--report", "all.html", config=CONFIG).returncode == 0
    assert "report.html" in (project / "all.html").read_text()
    netrep(project, "publish")
    for run in runs(project):
        assert run.info.artifact_uri.startswith(project.as_uri())
        assert "false-positive rate" in mlflow.artifacts.load_text(
            f"{run.info.artifact_uri}/test.svg"
        )


def test_no_payload_reaches_logs_records_or_mlflow(first_run):
    results = first_run[0] / "results"
    assert b"OpenSSH" in next(results.glob("synthetic/*/demo.pcap")).read_bytes()
    kinds = ".log", ".json", ".db", ".html", ".svg", ".tex"
    for path in (path for path in results.rglob("*") if path.suffix in kinds):
        assert b"OpenSSH" not in path.read_bytes()


def test_a_second_run_and_a_second_publish_do_nothing(project):
    assert "Nothing to be done" in netrep(project, "run", "s", config=CONFIG).stderr
    before = [(run.info.run_id, run.data.to_dictionary()) for run in runs(project)]
    assert "4 models and 1 networks" in netrep(project, "publish").stdout
    assert [(run.info.run_id, run.data.to_dictionary()) for run in runs(project)] == before


def test_results_follow_the_settings_there_and_back_even_without_snakemakes_memory(project):
    before = read_metrics(project, "s")
    changed = copy.deepcopy(CONFIG)
    changed["studies"]["s"] |= {"alarm_budget": 0.5, "classifiers": ["elm-rbf"]}
    for config, current in (changed, 2), (CONFIG, 4):
        shutil.rmtree(project / ".snakemake")
        result = netrep(project, "run", config=config)
        assert rules_run(result)["evaluate"] == 1
        assert rules_run(result)["classify"] == 0
        published = runs(project, query="tags.superseded = 'false'")
        rates = [float(row["alarm_false_positive_rate"]) for row in read_metrics(project, "s")]
        assert (len(rates), len(runs(project))) == (current, 4)
        assert sorted(
            run.data.metrics["test_alarm_false_positive_rate"] for run in published
        ) == sorted(rates)
        assert (min(rates) > 0.2) == (config is changed)
    assert read_metrics(project, "s") == before


WAITING = """
import time
from mlflow import MlflowClient
from pathlib import Path
from sklearn.naive_bayes import GaussianNB

class Waiting(GaussianNB):
    def fit(self, X, y):
        for _ in range(240):
            time.sleep(1)
            if Path("results/mlflow.db").exists():
                client = MlflowClient("sqlite:///results/mlflow.db")
                if client.search_runs(["1"], "params.classifier = 'qda'"):
                    return super().fit(X, y)
        raise TimeoutError
"""


def test_a_finished_model_shows_in_mlflow_while_the_run_goes_on(here):
    toy_table("t.csv", 100)
    (here / "waiting.py").write_text(WAITING)
    config = one_study(table("t.csv"), classifiers=["qda", "waiting"])
    config["methods"] = {"waiting": {"import": "waiting.py:Waiting"}}
    assert netrep(here, "run", "--cores", 2, config=config).returncode == 0
    assert len(runs(here)) == 2


def test_one_failing_model_does_not_cost_the_others(here):
    toy_table("t.csv", 100)
    config = one_study(table("t.csv"), classifiers=["greedy", "qda"])
    config["methods"] = {"greedy": {"base": "knn", "params": {"n_neighbors": 5000}}}
    for _ in range(2):  # the partial table must not pass for a finished study
        result = netrep(here, "run", config=config)
        assert result.returncode == 1
        assert [row["classifier"] for row in read_metrics(here, "s")] == ["qda"]
        assert (
            "own / handcrafted / greedy: ValueError: Expected n_neighbors" in our_lines(result)[-1]
        )
        assert "Traceback" not in result.stderr
    assert "greedy" in (here / "results/studies/s/unfinished.txt").read_text()
    assert len(runs(here)) == 1


@pytest.mark.parametrize(
    "command", [["-m", "netrep.cli", "run"], ["-m", "snakemake", "-s", ROOT / "Snakefile", "-c1"]]
)
@pytest.mark.parametrize(
    ("settings", "message"),
    [
        (yaml.safe_dump(one_study(table("gone.csv"))), "No file matches gone.csv"),
        ("datadir: x", "did you mean 'data_dir'"),
    ],
)
def test_a_problem_known_beforehand_is_one_line_and_starts_no_job(here, command, settings, message):
    (here / "c.yaml").write_text(settings)
    result = subprocess.run(
        [sys.executable, *command, "--configfile", "c.yaml"], capture_output=True, text=True
    )
    assert result.returncode == 1
    assert our_lines(result) == result.stderr.splitlines()[-1:]
    assert message in our_lines(result)[0]
    assert not (here / "results").exists()


def test_a_single_class_stops_before_any_training(here):
    toy_table("t.csv").with_columns(label=pl.lit("normal")).write_csv("t.csv")
    result = netrep(here, "run", config=one_study(table("t.csv"), representations=["cnn"]))
    assert result.returncode == 1
    assert "Every flow is of class 'normal'" in our_lines(result)[-1]
    assert not (here / "results/representations").exists()


def test_flows_writes_the_promised_columns_and_keeps_the_old_file_on_failure(here):
    generate(here, 100, 0)
    (here / "b.pcap").write_bytes(pcap([ethernet(udp(b"abcdef")), bytes(60)]))
    result = netrep(
        here, "flows", "demo.pcap", "b.pcap", "-o", "f.parquet", "--payload-bytes", 3, "--active", 0
    )
    assert "101 flows" in result.stdout
    assert "In no flow: 1 not IP" in result.stdout
    flows = pl.read_parquet("f.parquet")
    assert set("src_ip dst_ip src_port dst_port protocol start end packets".split()) < set(
        flows.columns
    )
    assert flows["payload"][-1] == b"abc"

    (here / "b.pcap").write_bytes(pcap([]))
    result = netrep(here, "flows", "b.pcap", "-o", "f.parquet")
    assert our_lines(result) == [
        "netrep: b.pcap holds no packets: capture again, or name other files."
    ]
    assert pl.read_parquet("f.parquet").equals(flows)
    assert not list(here.glob(".*"))


def test_list_shows_the_shipped_and_the_users_names(here):
    names = [line.split()[0] for line in netrep(here, "list", config=CONFIG).stdout.splitlines()]
    assert {"denoise-ae", "elm-grbf", "nsl-kdd", "own", "s"} < set(names)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextmanager
def serving(folder):
    port = free_port()
    command = [sys.executable, "-m", "netrep.cli", "ui", "--port", str(port)]
    with (folder / "output").open("w") as output:
        server = subprocess.Popen(command, cwd=folder, stdout=output, start_new_session=True)
    try:
        for _ in range(240):
            with (
                suppress(OSError),
                urllib.request.urlopen(f"http://127.0.0.1:{port}/health", timeout=5),
            ):
                break
            time.sleep(0.5)
        yield f"http://127.0.0.1:{port}", port
    finally:
        os.killpg(server.pid, signal.SIGKILL)
        server.wait()


def test_ui_serves_on_loopback_and_a_server_that_was_down_catches_up(project, tmp_path):
    import psutil

    more = copy.deepcopy(CONFIG)
    more["studies"]["s"]["classifiers"].append("qda")
    nowhere = {"MLFLOW_TRACKING_URI": f"http://127.0.0.1:{free_port()}"}
    down = netrep(project, "run", config=more, env=nowhere)
    assert "the results are safe" in our_lines(down)[0]
    assert (down.returncode, len(read_metrics(project, "s"))) == (0, 6)
    (tmp_path / "results").mkdir()
    with serving(tmp_path) as (url, port):
        listening = [c.laddr for c in psutil.net_connections() if c.status == "LISTEN"]
        assert {address.ip for address in listening if address.port == port} == {"127.0.0.1"}
        assert netrep(project, "publish", env={"MLFLOW_TRACKING_URI": url}).returncode == 0
        assert len(runs(url)) == 6
    assert f"ssh -L {port}:127.0.0.1:{port} " in (tmp_path / "output").read_text()


def test_the_wheel_runs_a_study_with_no_checkout(here):
    quiet = {"check": True, "capture_output": True}
    subprocess.run([sys.executable, "-m", "build", "--no-isolation", "-o", "dist", ROOT], **quiet)
    shutil.unpack_archive(next(here.glob("dist/*.whl")), "site", "zip")
    toy_table("t.csv")
    result = netrep(
        here, "run", config=one_study(table("t.csv")), env={"PYTHONPATH": str(here / "site")}
    )
    assert f"{here}/site/netrep/shipped/profiles/default" in result.stderr
    assert float(read_metrics(here, "s")[0]["accuracy"]) > 0.9


@pytest.mark.parametrize(
    ("lost", "rules"),
    [
        (["splits"], {"split": 1}),
        (["splits", "flows", "labels"], {"meter": 1, "label": 1, "split": 1}),
        (["representations/own/handcrafted-*"], {"represent": 1, "classify": 2}),
        (["models/own/*/elm-rbf-*/estimator.pickle"], {"classify": 2}),
        (["studies/s/best", "studies/s/summary.csv"], {}),
    ],
)
def test_what_is_needed_and_missing_is_made_again_and_nothing_else(project, lost, rules):
    def scores():
        return [(row["model"], row["roc_auc"]) for row in read_metrics(project, "s")]

    before = scores()
    for path in (path for pattern in lost for path in list((project / "results").glob(pattern))):
        remove(path)
    result = netrep(project, "run", config=CONFIG)
    assert result.returncode == 0, result.stderr
    assert rules_run(result) == rules | {"evaluate": 1, "all": 1}
    assert scores() == before
    for model, _ in before:
        assert len(Model(project / model).score(next(project.glob("results/synthetic/*/*.pcap"))))
    assert "Nothing to be done" in netrep(project, "run", config=CONFIG).stderr
