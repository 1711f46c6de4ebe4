import shutil
from pathlib import Path

import pytest
from conftest import ROOT, one_study, plan_of, table
from packets import ethernet, pcap, udp

from netrep.config.schema import load_config, read_yaml
from netrep.errors import NetrepError

OWN = table("t.csv")
FOLDERS = {"format": "capture", "labels": {"from": "folder"}}


def test_a_namesake_replaces_the_shipped_one_whole_and_defined_studies_run():
    study = {"datasets": "demo", "representations": "cnn", "classifiers": "knn", "task": "Binary"}
    config = load_config({"studies": {"demo": study, "mine": study}})
    assert (config.studies["demo"].epochs, config.studies["demo"].classifiers) == (30, ["knn"])
    assert config.run == ["demo", "mine"]
    assert "nsl-kdd" in config.studies


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"dataset": {}}, "unknown setting 'dataset'; did you mean 'datasets'"),
        ({"run": ["dmeo"]}, "did you mean 'demo'"),
        (one_study(OWN, epoch=3), "at studies.s: unknown setting 'epoch'; did you mean 'epochs'"),
        (one_study(OWN, classifiers=["extra-tree"]), "did you mean 'extra-trees'"),
        (one_study(OWN, classifiers=["iqr"]), "classifiers has the unknown 'iqr'"),
        (one_study(OWN, task="multi-class"), "did you mean 'multiclass'"),
        (one_study(OWN, epochs=0), "studies.s.epochs: input should be greater than 0"),
        (one_study(OWN, split={"test": 0.9}), "nothing for training"),
        (
            {"spaces": {"cnn": {"kernels": [3]}}},
            "cnn has no setting 'kernels'; did you mean 'kernel'",
        ),
        ({"spaces": {"cnn": {"optimizer": ["adan"]}}}, "did you mean 'adam'"),
        ({"spaces": {"cnn": {"dropout": {"min": 0, "max": 1}}}}, "write a range as"),
        ({"spaces": {"cnn": {"scaling": ["iqr"]}}}, "make variants of it"),
        ({"methods": {"k": {"base": "knn", "space": {"n_neighbors": [1]}}}}, "only networks"),
        ({"methods": {"k": {"import": "mine.py"}}}, "as file.py:Class"),
        ({"methods": {"k": {"base": "cnn", "params": {"batch_size": 0}}}}, "a number above 0"),
        ({"methods": {"k": {"base": "best-first", "params": {"classifier": "svn"}}}}, "mean 'svm'"),
        (one_study(OWN, published="naseer-2019"), "did you mean 'naseer-20"),
        (one_study(OWN | {"labels": {"form": "column"}}), "did you mean 'from'"),
        (one_study({"format": "table", "files": "t.csv"}), "needs `labels`"),
        (one_study(OWN | {"flows": {"idle": 5}}), "`flows` does not apply to format table"),
        ({"datasets": {"../x": OWN}}, "a name starts with a letter or digit"),
        ({"studies": {"split": one_study(OWN)["studies"]["s"]}}, "rename the study"),
        ({"methods": {"k": {"base": "knn", "params": {"n_neighbours": 8}}}}, "mean 'n_neighbors'"),
        ({"methods": {"h": {"base": "handcrafted", "params": {"scaling": "z-score"}}}}, "'zscore'"),
    ],
)
def test_a_wrong_setting_is_named_in_one_line(config, message):
    with pytest.raises(NetrepError, match=message) as caught:
        load_config(config)
    assert "\n" not in str(caught.value)


def test_broken_yaml_is_named_with_its_line(here):
    Path("c.yaml").write_text("run: [demo]\n\tstudies: {}\n")
    with pytest.raises(NetrepError, match=r"not valid YAML.*line 2"):
        read_yaml(Path("c.yaml"))


@pytest.mark.parametrize(
    ("config", "message"),
    [
        (
            one_study(table("nowhere/*.csv")),
            r"No file matches nowhere/\*.csv: correct datasets.own",
        ),
        ({"run": "unsw-nb15"}, r"research.unsw.edu.au.*\n.*data/unsw-nb15/UNSW_NB15_training"),
        (one_study(FOLDERS | {"files": "b/*.pcap"}), "b/empty.pcap holds no packets"),
        (
            one_study(FOLDERS | {"files": "a/*.pcap"}),
            "in the folder 'a', and a classifier needs two",
        ),
        (one_study(table("a/*", test={"t": "./a/one.pcap"})), "under both `files` and `test`"),
    ],
)
def test_what_the_files_rule_out_stops_before_any_job(here, config, message):
    for path, frames in (Path("a/one.pcap"), [ethernet(udp(b"x"))]), (Path("b/empty.pcap"), []):
        path.parent.mkdir()
        path.write_bytes(pcap(frames))
    with pytest.raises(NetrepError, match=message):
        plan_of(config)


def test_a_stray_file_among_the_shipped_settings_changes_nothing(here):
    shutil.copytree(ROOT / "config", "config")
    Path("config/trial.yaml").write_text("run: [demo]\ndata_dir: elsewhere\n")
    assert load_config({}, here) == load_config({})


def test_a_dataset_without_a_format_changes_just_its_keys_of_the_shipped_one():
    shipped = load_config({}).datasets["nsl-kdd"]
    changed = load_config({"datasets": {"nsl-kdd": {"sample": 5000}}}).datasets["nsl-kdd"]
    assert changed.model_dump() == shipped.model_dump() | {"sample": 5000} != shipped.model_dump()
    with pytest.raises(NetrepError, match=r"datasets.nsl-kd: `format` is missing.*nsl-kdd"):
        load_config({"datasets": {"nsl-kd": {"sample": 5000}}})
