"""Methods for attacks that training lacks, and the splits that measure them."""

from pathlib import Path

import numpy as np
import polars as pl
import pytest
import torch
from conftest import one_study, plan_of, run_study, table, toy_table
from packets import ethernet, meter_file, pcap, udp
from sklearn.metrics import average_precision_score, roc_auc_score

from netrep.classifiers.conversations import NewConversation
from netrep.errors import NetrepError
from netrep.networks.base import PAYLOAD
from netrep.networks.byte_cnn import ByteCNN
from netrep.representations.addresses import Addresses
from netrep.representations.ngrams import ByteNgrams
from netrep.store.records import read_record
from netrep.training.batches import Payloads


def two_families(path, rows=3000, seed=0):
    """`dos` is large, which a classifier can learn. `spy` is only noisy, the other way."""
    frame = toy_table(path, rows, seed)
    is_spy = (pl.col("label") == "normal") & (pl.int_range(pl.len()) % 8 == 0)
    frame.with_columns(
        noise=pl.col("noise") - 9 * is_spy,
        label=pl.when(is_spy).then(pl.lit("spy")).otherwise("label"),
    ).write_csv(path)


def split_of(row):
    return read_record(row["model"]).settings.split


def test_a_held_out_family_is_in_no_training_and_the_hybrid_finds_both_kinds(here):
    two_families("t.csv")
    names = ["lightgbm", "novelty-knn", "isolation-forest", "autoencoder-error", "hybrid"]
    study = {"split": {"hold_out": ["SPY", "dos"]}, "select_by": "new_attack_roc_auc", "epochs": 8}
    rows = run_study(one_study(table("t.csv"), classifiers=names, **study))
    spy = {row["classifier"]: row for row in rows if row["fold"] == "0"}
    trained = pl.read_parquet(Path(split_of(spy["hybrid"]), "train.labels.parquet"))
    assert set(trained["label"]) == {"normal", "dos"}
    assert float(spy["lightgbm"]["new_attack_roc_auc"]) < 0.7
    assert all(float(spy[name]["new_attack_roc_auc"]) > 0.93 for name in names[1:])
    assert max(spy, key=lambda name: float(spy[name]["roc_auc"])) in ("hybrid", "novelty-knn")
    assert float(spy["hybrid"]["alarm_recall"]) > float(spy["lightgbm"]["alarm_recall"])
    assert rows[-1]["classifier"] == "lightgbm"


def test_the_recall_of_a_held_out_family_can_rank(here):
    two_families("t.csv")
    study = {"split": {"hold_out": "spy"}, "select_by": "new_attack_recall"}
    rows = run_study(one_study(table("t.csv"), classifiers=["lightgbm", "novelty-knn"], **study))
    folds = [row for row in rows if row["held_out"] == "spy"]
    assert [(row["classifier"], row["rank"]) for row in folds] == [
        ("novelty-knn", "1"),
        ("lightgbm", "2"),
    ]
    config = one_study(table("t.csv"), classifiers="best", **study)
    best = {"base": "vote-mean", "params": {"ranks": [1], "among": ["lightgbm", "novelty-knn"]}}
    # The final vote has no new attack to choose by, so it must go by the fold.
    votes = run_study(config | {"methods": {"best": best}})
    members = [read_record(vote["model"]).members for vote in votes]
    assert members == [[rows[0]["model"]], [folds[0]["model"]]]


@pytest.mark.parametrize(
    ("dataset", "study", "message"),
    [
        ({"labels": {"from": "none"}}, {}, "has no labels, which extra-trees would learn from"),
        ({}, {"classifiers": "hybrid", "task": "multiclass"}, "use task: binary"),
        ({}, {"representations": "byte-ngram+handcrafted"}, "did you mean 'byte-ngrams'"),
        ({}, {"representations": "byte-ngrams"}, "these flows have none"),
        ({}, {"representations": "packet-sequence"}, "only captures have"),
        ({}, {"classifiers": "new-conversation"}, "src_ip and dst_ip"),
        ({}, {"split": {"hold_out": "doss"}}, "did you mean 'dos'"),
    ],
)
def test_a_method_that_cannot_work_says_why(here, dataset, study, message):
    toy_table("t.csv")
    with pytest.raises(NetrepError, match=message):
        run_study(one_study(table("t.csv") | dataset, **study))


def test_each_file_is_tested_in_turn_and_the_scores_are_pooled(here):
    for day in range(4):
        toy_table(f"day{day}.csv", 200 + day, day)
    final, *rows = run_study(one_study(table("day*.csv"), split={"test_files": "day[123].csv"}))
    assert (final["is_final"], rows[0]["held_out"]) == ("true", "day1.csv")
    assert [(row["test_set"], row["n_test"]) for row in rows] == [
        *(("test", n) for n in ("201", "202", "203")),
        ("pooled", "606"),
    ]
    y = np.concatenate([np.load(Path(split_of(row), "test.y.npy")) for row in rows[:3]])
    scores = np.concatenate([np.load(Path(row["model"], "test.npy"))[:, 1] for row in rows[:3]])
    assert float(rows[3]["average_precision"]) == pytest.approx(average_precision_score(y, scores))


def test_a_model_is_tested_on_another_dataset_with_its_own_words_for_normal(here):
    toy_table("t.csv")
    other = toy_table("other.csv", 300, 1)
    other.with_columns(pl.col("label").replace({"normal": "fine", "dos": "flood"})).write_csv(
        "other.csv"
    )
    config = one_study(table("t.csv"), test_on="other")
    config["datasets"]["other"] = table("other.csv", normal="fine")
    own, crossed = run_study(config)
    assert (own["test_set"], crossed["test_set"], crossed["n_test"]) == ("test", "other", "300")
    assert float(crossed["accuracy"]) > 0.9
    other.drop("noise").write_csv("other.csv")
    config["datasets"]["other"] = table("other.csv")
    with pytest.raises(NetrepError, match="lacks the column 'noise'"):
        run_study(config)


def test_a_join_shares_its_members_and_new_conversation_is_planned_once(here):
    toy_table("t.csv")
    study = {
        "representations": ["handcrafted", "dca+handcrafted"],
        "classifiers": "new-conversation",
    }
    assert len(plan_of(one_study(table("t.csv"), **study))[1].models) == 1
    rows = run_study(one_study(table("t.csv"), **study | {"classifiers": "qda", "epochs": 1}))
    assert sorted(int(row["width"]) for row in rows) == [3, 64 + 3]
    assert len(list(Path("results/representations").glob("*/*"))) == 3


def test_new_conversation_grades_a_new_service_pair_and_source():
    def talks(*rows):
        return pl.DataFrame(rows, ["client", "server", "service"], orient="row")

    known = talks(("a", "b", "80"), ("c", "d", "22"), ("x", "b", "80"))
    addresses = Addresses().fit(known, None)
    detector = NewConversation().fit(addresses.transform(known), np.array([0, 0, 1]))
    asked = talks(
        ("a", "b", "80"), ("a", "b", "22"), ("a", "d", "22"), ("x", "b", "80"), ("?", "b", "80")
    )
    assert detector.decision_function(addresses.transform(asked)).tolist() == [
        -0.5,
        0.5,
        1.5,
        2.5,
        2.5,
    ]


def test_ngram_scores_of_training_rows_are_cross_fitted_by_group():
    random = np.random.default_rng(0)
    # Each group has a word of its own, and a class at random.
    groups, words = np.arange(200).repeat(6), [random.bytes(12) for _ in range(200)]
    y = random.integers(2, size=200)[groups]
    flows, ngrams = pl.DataFrame({"payload": [words[group] for group in groups]}), ByteNgrams()
    assert roc_auc_score(y, ngrams.fit_transform(flows, y, groups)[:, 0]) == pytest.approx(
        0.5, abs=0.13
    )
    assert roc_auc_score(y, ngrams.transform(flows)[:, 0]) == 1
    rare = ngrams.transform(pl.DataFrame({"payload": [words[0], b"", random.bytes(500)]}))[:, -1]
    assert rare[0] == rare[1] == 0 < 0.7 < rare[2]


def test_byte_cnn_computes_no_padding_and_a_flows_code_is_its_own():
    network, seen = ByteCNN(PAYLOAD, 1).eval(), []
    network.embedding.register_forward_hook(lambda _, given, __: seen.append(len(given[0])))
    rows = Payloads([b"a" * 70, b"", b"b" * 10], 7500).take(torch.arange(3)).cpu()
    together = network.encode(rows)
    assert seen == [3 + 0 + 1 + 1]  # pieces of 32 bytes, and the spare one
    torch.testing.assert_close(together, torch.cat([network.encode(row[None]) for row in rows]))


def test_a_flow_keeps_its_first_packets_sizes_directions_and_gaps(tmp_path):
    import dpkt

    frames = [ethernet(udp(b"x" * size)) for size in (10, 100, 1)]
    reply = dpkt.ethernet.Ethernet(frames[1])
    reply.ip.src, reply.ip.dst = reply.ip.dst, reply.ip.src
    reply.ip.udp.sport, reply.ip.udp.dport = reply.ip.udp.dport, reply.ip.udp.sport
    (tmp_path / "c.pcap").write_bytes(pcap([frames[0], bytes(reply), *[frames[2]] * 30]))
    flow = meter_file(tmp_path / "c.pcap", tmp_path)[0].row(0, named=True)
    assert flow["packet_sizes"] == [38, -128, *[29] * 18]
    assert flow["packet_gaps"] == pytest.approx([0, *[flow["gap_mean"]] * 19])
