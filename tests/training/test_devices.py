"""What happens around a GPU, tried without one: with fake tensors, and with stand-ins for cards."""

import logging
import os
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
import torch
from torch._subclasses import FakeTensorMode

from netrep.compiled.swap import fast_twin
from netrep.errors import NetrepError
from netrep.methods.catalog import CATALOG
from netrep.methods.recipe import Recipe
from netrep.networks.base import PAYLOAD, Shape
from netrep.running import gpus
from netrep.store.layout import GPU_LOCKS
from netrep.training import batches, devices, trainer

NETWORKS = [name for name, method in CATALOG.items() if method.kind == "network"]
OLD_DRIVER = "The NVIDIA driver on your system is too old (found version 12040)."
OLD_CARD = "CUDA error: no kernel image is available for execution on the device"


def build(name):
    kind = resolve_name(CATALOG[name].entry)
    return kind(PAYLOAD if kind.reads_payload else kind.shape_for(41), 1)


def step_elsewhere(network):
    """Runs a training batch on another device. Fake tensors refuse to mix two devices."""
    elsewhere = torch.device("meta")
    twin = fast_twin(network.to(elsewhere)).train()
    with FakeTensorMode(allow_non_fake_inputs=True):
        rows = torch.empty(8, network.shape.size, device=elsewhere)
        code = twin.encode(rows)
        output, penalty = twin.head(code), twin.penalty(rows, code)
        return [output, *([] if penalty is None else [penalty])]


# The shapes in byte-cnn depend on its payloads, which fake tensors lack.
@pytest.mark.parametrize("name", [name for name in NETWORKS if name != "byte-cnn"])
def test_a_network_keeps_every_tensor_on_its_own_device(name):
    assert {one.device.type for one in step_elsewhere(build(name))} == {"meta"}


def test_that_check_finds_a_tensor_that_stays_on_the_cpu():
    network = build("dca")
    network.head.register_forward_hook(lambda _, given, output: output + torch.zeros(1))
    with pytest.raises(RuntimeError, match="device"):
        step_elsewhere(network)


def test_batches_reach_the_device_from_data_that_stays_on_the_cpu(monkeypatch):
    monkeypatch.setattr(batches, "device", lambda: torch.device("meta"))
    for rows in batches.Payloads([b"a", b"bc"], 4), batches.Tiled(np.ones((2, 3)), 4):
        assert rows.take(torch.arange(2)).is_meta
        assert batches.Examples.of(rows, np.arange(2)).y.is_meta


def test_only_networks_without_recurrent_layers_train_in_mixed_precision():
    recipe = Recipe(mixed_precision=True)
    plain = {n for n in NETWORKS if not trainer.may_mix_precision(fast_twin(build(n)), recipe)}
    assert plain == {"lstm", "rnn", "tcn-lstm"}


@pytest.fixture
def old_gpu(monkeypatch, request):
    def refuse(_):
        raise RuntimeError(request.param)

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch.cuda, "set_device", refuse)
    devices.device.cache_clear()
    yield
    devices.device.cache_clear()


@pytest.mark.parametrize("old_gpu", [OLD_DRIVER, OLD_CARD], indirect=True)
def test_an_old_gpu_stops_a_job_that_was_given_it_and_is_otherwise_told_once(
    old_gpu, monkeypatch, caplog
):
    monkeypatch.setattr(logging.getLogger("netrep"), "propagate", True)
    monkeypatch.setenv("SLURM_JOB_GPUS", "0")
    with pytest.raises(NetrepError, match=r"too old.*pip install.*cu126.*gpus: false"):
        devices.device()
    monkeypatch.delenv("SLURM_JOB_GPUS")
    assert [devices.device().type for _ in range(3)] == ["cpu"] * 3
    assert caplog.text.count("pip install") == 1


def test_jobs_spread_over_the_gpus_and_wait_when_all_are_full(tmp_path, monkeypatch):
    monkeypatch.setenv(GPU_LOCKS, str(tmp_path))
    monkeypatch.setattr(devices, "_held", held := [])
    assert [devices._free_gpu(3) for _ in range(6)] == [0, 1, 2, 0, 1, 2]
    monkeypatch.setattr(devices.time, "sleep", lambda _: held[4].release())
    assert devices._free_gpu(3) == 1


@pytest.mark.parametrize("may_use", [False, True])
def test_gpus_false_hides_them_from_a_local_run(monkeypatch, may_use):
    monkeypatch.setattr(os, "environ", {"PATH": ""})
    gpus.prepare(may_use, "locks")
    expected = {GPU_LOCKS: "locks"} if may_use else {"CUDA_VISIBLE_DEVICES": ""}
    assert os.environ == {"PATH": "", **expected}


def test_a_stray_checkpoint_of_lightnings_is_ignored_under_slurm(here, monkeypatch):
    monkeypatch.setenv("SLURM_NTASKS", "1")
    monkeypatch.setenv("SLURM_JOB_NAME", "netrep")
    Path("hpc_ckpt_1.ckpt").write_text("someone else's")
    examples = batches.Examples.of(batches.Tiled(np.eye(4), 4), np.arange(4) % 2)
    network = resolve_name(CATALOG["dca"].entry)(Shape(1, 4), 1)
    assert len(trainer.train(network, examples, examples, Recipe(epochs=2))) == 2
