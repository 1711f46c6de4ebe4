import runpy
from pkgutil import resolve_name

import numpy as np
import pytest
import torch
from conftest import ROOT

from netrep.catalog import CATALOG
from netrep.errors import NetrepError
from netrep.networks.base import PAYLOAD, Shape
from netrep.networks.layers import HalfDropout
from netrep.training.batches import Batches, Payloads, Tiled, as_input
from netrep.training.trainer import train

PLAIN = runpy.run_path(ROOT / "benchmarks" / "plain_networks.py")["PLAIN"]
# The paper's 634,577 for the LSTM lacks PyTorch's second bias, of 4 x 128.
PARAMETERS = {"cnn": 46_049, "conv-ae": 25_131, "denoise-ae": 60_661, "lstm": 634_577 + 512}


def build(name, shape=PAYLOAD, outputs=1):
    torch.manual_seed(0)
    return resolve_name(CATALOG[name].network)(shape, outputs)


@pytest.mark.parametrize("name", PARAMETERS)
def test_parameter_counts_are_the_papers(name):
    assert sum(weight.numel() for weight in build(name).parameters()) == PARAMETERS[name]


@pytest.mark.parametrize("name", PARAMETERS)
def test_the_fast_layers_give_the_outputs_and_gradients_of_stock_ones(name):
    random = np.random.default_rng(0)
    # Every number of filled rows, with the last byte at the start of its row and at its end.
    lengths = [0, *range(1, 7500, 150), *range(150, 7501, 150)]
    payloads = Payloads([random.bytes(n - 1) + b"x" if n else b"" for n in lengths], 7500)
    rows = as_input(torch.from_numpy(payloads.take(random.permutation(len(lengths))))).double()
    fast, plain = build(name).double().eval(), PLAIN[name]().double().eval()
    for mine, other in zip(fast.parameters(), plain.parameters(), strict=True):
        other.data.copy_(mine.data)
    outputs = fast(rows), plain(rows)
    torch.testing.assert_close(*outputs, rtol=1e-9, atol=1e-12)
    for output in outputs:
        output.square().sum().backward()
    for mine, other in zip(fast.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(mine.grad, other.grad)


@pytest.mark.parametrize("side", [16, 32, 48])
@pytest.mark.parametrize("name", PARAMETERS)
def test_the_small_variants_take_tiled_features_of_any_width(name, side):
    network, rows = build(name, Shape(side, 1), 5), torch.rand(3, side**2)
    assert network.encode(rows).shape == (3, 40)
    assert network(rows).shape == ((3, 1, side, side) if network.reconstructs else (3, 5))


def test_noise_and_dropout_have_their_published_strength_and_stop_after_training():
    dropped = HalfDropout()(torch.ones(300, 333))
    assert dropped.unique().tolist() == [0, 2]
    assert dropped.mean() == pytest.approx(1, abs=0.02)
    network = build("denoise-ae")
    network.body = torch.nn.Identity()
    assert network.encode(torch.zeros(20, 7500)).std() == pytest.approx(0.25, abs=0.005)
    assert not network.eval().encode(torch.zeros(20, 7500)).any()


def test_payloads_are_padded_and_cut_and_features_are_tiled():
    rows = Payloads([b"\0a\0", b"", b"abcdef"], 4).take(np.array([2, 0, 1]))
    assert [bytes(row) for row in rows] == [b"abcd", b"\0a\0\0", bytes(4)]
    assert Tiled(np.array([[1, 2, 3]]), 7).take(np.array([0])).tolist() == [[1, 2, 3, 1, 2, 3, 1]]


def noise_batches(seed):
    random = np.random.default_rng(seed)
    return Batches(
        Tiled(random.random((64, 256), np.float32), 256), random.integers(2, size=64), 64
    )


def test_training_stops_early_and_keeps_the_best_epoch():
    network, validation = build("lstm", Shape(16, 1)), noise_batches(1)
    history = train(network, noise_batches(0), validation, "adam", 0.003, epochs=200, patience=3)
    losses = [epoch["validation_loss"] for epoch in history]
    assert len(losses) == np.argmin(losses) + 1 + 3 < 200
    ((rows, y),) = validation
    logits = network.cpu().eval()(rows)[:, 0]
    kept = torch.nn.functional.binary_cross_entropy_with_logits(logits, y.float())
    assert kept.item() == pytest.approx(min(losses), rel=1e-4)


def test_a_network_that_diverges_says_so():
    with pytest.raises(NetrepError, match="lower its learning_rate"):
        train(
            build("conv-ae", Shape(16, 1)), noise_batches(0), noise_batches(1), "adam", 1e30, 3, 3
        )
