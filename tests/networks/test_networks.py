"""Architectures and their training. Like those, these tests need only torch, and use any GPU."""

import os
import signal
import sys
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import pytest
import torch
from torch.nn import functional

from netrep.compiled.dropout import Dropout
from netrep.compiled.swap import fast_twin
from netrep.errors import NetrepError
from netrep.methods.catalog import CATALOG
from netrep.methods.method import CHOICES
from netrep.networks.base import ACTIVATIONS, INITIALISERS, PAYLOAD, Shape
from netrep.training import batches
from netrep.training.batches import Examples, Payloads, Tiled
from netrep.training.losses import class_loss
from netrep.training.trainer import OPTIMIZERS, Recipe, predict, train

sys.path.append(str(Path(__file__).parents[2] / "benchmarks"))
from plain import sequences as plain_sequences

# The paper's 634,577 for the LSTM lacks PyTorch's second bias, of 4 x 128.
PARAMETERS = {"cnn": 46_049, "conv-ae": 25_131, "denoise-ae": 60_661, "lstm": 634_577 + 512}
NETWORKS = [name for name, method in CATALOG.items() if method.kind == "network"]
on_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")


def build(name, shape=PAYLOAD, outputs=1, **options):
    torch.manual_seed(0)
    return resolve_name(CATALOG[name].entry)(shape, outputs, **options)


def count(network):
    return sum(weight.numel() for weight in network.parameters())


def test_parameter_counts_are_the_papers():
    assert {name: count(build(name)) for name in PARAMETERS} == PARAMETERS
    assert count(build("dcnn", Shape(1, 41))) == 143_697
    assert count(build("unet", Shape(1, 41), 5)) == pytest.approx(11e6, rel=0.03)


def test_the_config_knows_the_words_that_training_knows():
    known = {"activation": ACTIVATIONS, "initialiser": INITIALISERS, "optimizer": OPTIMIZERS}
    assert all(set(CHOICES[key]) == set(words) for key, words in known.items())


def payload_rows():
    """Every number of filled rows, with the last byte at the start of its row and at its end.

    Some payloads come twice.
    """
    random = np.random.default_rng(0)
    lengths = [0, *range(1, 7500, 150), *range(150, 7501, 150)]
    payloads = Payloads([random.bytes(n - 1) + b"x" if n else b"" for n in lengths], 7500)
    repeated = random.permutation(len(lengths) + 20) % len(lengths)
    return payloads.take(torch.from_numpy(repeated)).cpu().double()


def test_the_cnn_is_the_papers_table_layer_by_layer():
    x, sides = PAYLOAD.picture(torch.rand(2, 7500)), []
    for layer in build("cnn").body:
        x = layer(x)
        sides.append(f"{type(layer).__name__} {'x'.join(map(str, x.shape[1:3]))}")
    assert sides == [
        *("Conv2d 6x48", "ReLU 6x48", "MaxPool2d 6x24"),
        *("Conv2d 16x22", "ReLU 16x22", "MaxPool2d 16x11"),
        *("Conv2d 64x9", "ReLU 64x9", "MaxPool2d 64x4", "Dropout 64x4"),
        *("Conv2d 120x3", "ReLU 120x3", "MaxPool2d 120x1"),
        *("Flatten 120", "Dropout 120", "Linear 40", "Tanh 40"),
    ]


def assert_same_outputs_and_gradients(mine, stock, rows, of_inputs):
    """Both have their weights in the same order; the gradients of the rows count if `of_inputs`."""
    found = []
    for network in mine, stock:
        inputs = rows.clone().requires_grad_(of_inputs)
        output = network.eval()(inputs)
        wanted = [*network.parameters(), *([inputs] if of_inputs else [])]
        slopes = torch.autograd.grad(output.square().sum(), wanted, materialize_grads=True)
        found.append([output, *(slope.flatten() for slope in slopes)])
    torch.testing.assert_close(found[0][0], found[1][0], rtol=1e-9, atol=1e-12)
    torch.testing.assert_close(*found)


@pytest.mark.filterwarnings("ignore:Using padding='same'")
@pytest.mark.parametrize("name", plain_sequences.PLAIN)
def test_a_network_of_features_equals_its_stock_version_down_to_the_inputs_gradients(name):
    mine, stock = build(name, Shape(1, 41), 5).double(), plain_sequences.PLAIN[name](41, 5).double()
    for ours, theirs in zip(mine.parameters(), stock.parameters(), strict=True):
        theirs.data.copy_(ours.data.view_as(theirs))
    rows = torch.randn(4, 41).double()
    assert_same_outputs_and_gradients(mine, stock, rows, of_inputs=True)
    assert_same_outputs_and_gradients(fast_twin(mine), stock, rows, of_inputs=False)


@pytest.mark.parametrize("name", PARAMETERS)
def test_a_payloads_gradients_are_true_in_repeated_rows_and_in_the_padding(name):
    network = build(name).double().eval()
    network.initialise("he-uniform")
    # Biases of 0 would put the padding right on the activations' kink.
    for layer in network.modules():
        if isinstance(getattr(layer, "bias", None), torch.Tensor):
            layer.bias.data += 0.1
    rows = (torch.rand(1, 7500) * (torch.arange(7500) < 900)).double().repeat(2, 1)
    rows = (rows + 1e-3 * torch.rand(7500)).requires_grad_()  # or pooling would meet ties
    (slopes,) = torch.autograd.grad(network(rows).square().sum(), rows)
    for row, places in (0, slice(0, 900)), (1, slice(0, 900)), (1, slice(2000, 4000)):
        step = torch.zeros_like(rows)
        step[row, places] = 1e-8 * torch.rand_like(step[row, places])
        change = network(rows + step).square().sum() - network(rows - step).square().sum()
        assert (slopes * step).sum().item() == pytest.approx(change.item() / 2, rel=1e-3)
        assert slopes[row, places].any()


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_can_be_exported(name):
    shape = PAYLOAD if resolve_name(CATALOG[name].entry).reads_payload else Shape(1, 41)
    network = build(name, shape, **({"width": 4} if "width" in CATALOG[name].params else {})).eval()
    exported, rows = (
        torch.export.export(network, (torch.rand(3, shape.size),)),
        torch.rand(3, shape.size),
    )
    torch.testing.assert_close(exported.module()(rows), network(rows))


@pytest.mark.parametrize("shape", [PAYLOAD, Shape(16, 1)])
@pytest.mark.parametrize(
    ("name", "options"),
    [
        *((name, {}) for name in PARAMETERS),
        *(("cnn", {"kernel": size, "activation": "tanh"}) for size in (2, 4, 5, 7)),
        *(("conv-ae", {"kernel": size, "activation": "tanh"}) for size in (5, 7)),
        ("denoise-ae", {"kernel": 3, "activation": "tanh"}),
    ],
)
def test_the_fast_twin_gives_the_plain_networks_outputs_and_gradients(name, options, shape):
    plain, rows = build(name, shape, **options).double().eval(), payload_rows()[:, : shape.size]
    twin = fast_twin(plain)
    assert any(type(layer).__module__.startswith("netrep.compiled") for layer in twin.modules())
    assert not any(
        type(layer).__module__.startswith("netrep.compiled") for layer in plain.modules()
    )
    assert_same_outputs_and_gradients(twin, plain, rows.contiguous(), of_inputs=False)
    alone = torch.cat([twin(row) for row in rows.split(1)])  # so that each length is the longest
    torch.testing.assert_close(alone, plain(rows.contiguous()), rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("name", PARAMETERS)
def test_in_float32_too_with_any_number_of_threads(name):
    fast, plain, rows = fast_twin(build(name).eval()), build(name).eval(), payload_rows()
    pairs = list(zip(fast.parameters(), plain.double().parameters(), strict=True))
    for mine, other in pairs:
        other.data.copy_(mine.data.mul_(3))  # so that the gates saturate
    (expected := plain(rows)).square().sum().backward()
    found = []
    for threads in 2, 1:
        torch.set_num_threads(threads)
        fast.zero_grad()
        (output := fast(rows.float())).square().sum().backward()
        assert torch.get_num_threads() == threads
        assert (output - expected).norm() < 1e-4 * expected.norm()
        found.append([mine.grad for mine, _ in pairs])
    for on_two, on_one, (_, other) in zip(*found, pairs, strict=True):
        assert (on_two - on_one).norm() < 1e-4 * on_one.norm()
        assert (on_one - other.grad).norm() < 0.02 * on_one.norm()  # rounding moves a few maxima


@pytest.mark.parametrize("features", [1, 3, 78, 300, 1100])
@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_takes_any_number_of_features(name, features):
    shape = resolve_name(CATALOG[name].entry).shape_for(features)
    narrow = {"width": 4} if "width" in CATALOG[name].params else {}
    network, rows = build(name, shape, 5, **narrow), torch.rand(3, shape.size)
    output = network(rows)
    assert output.shape == (network.target(rows, output).shape if network.reconstructs else (3, 5))


def test_the_tcn_sees_the_19_positions_up_to_its_own():
    # 1 + (kernel 4 - 1) x (dilations 1 + 2 + 2 + 1)
    x = torch.rand(1, 1, 1, 50, requires_grad=True)
    build("tcn-lstm", Shape(1, 50)).tcn.eval()(x)[0, :, 0, 30].sum().backward()
    assert x.grad.flatten().nonzero().flatten().tolist() == list(range(12, 31))


def test_focal_loss_is_cross_entropy_at_gamma_zero_and_plays_down_easy_rows():
    logits, y = 3 * torch.randn(50, 4), torch.randint(4, (50,))
    stock = functional.cross_entropy(logits, y, reduction="none")
    torch.testing.assert_close(class_loss("focal", logits, y, gamma=0), stock)
    # Of one logit, with p = 0.9: 0.1^2 x -ln 0.9
    easy = class_loss("focal", torch.tensor([[9.0]]).log(), torch.tensor([1]), gamma=2)
    assert easy.item() == pytest.approx(0.00105361, rel=1e-4)


@pytest.mark.parametrize("is_fast", [False, True])
def test_noise_and_dropout_have_their_published_strength_and_stop_after_training(is_fast):
    dropped = Dropout(0.5)(torch.ones(300, 333))
    assert dropped.unique().tolist() == [0, 2]
    assert dropped.mean() == pytest.approx(1, abs=0.02)
    network = build("denoise-ae")
    network.body = fast_twin(network).body[1][:1] if is_fast else network.body[:1]
    noise = network.encode(torch.zeros(20, 7500)).flatten(1)
    assert noise.std() == pytest.approx(0.25, abs=0.005)
    assert (noise.abs() > 0.5).float().mean() == pytest.approx(0.0455, abs=0.002)  # as a Gaussian
    assert noise.corrcoef().triu(1).abs().max() < 0.06  # equal rows get noise of their own
    assert not network.eval().encode(torch.zeros(20, 7500)).any()


def test_payloads_are_padded_and_cut_and_features_are_tiled():
    rows = Payloads([b"\0a\0", b"", b"abcdef"], 4).take(torch.tensor([2, 0, 1]))
    assert [bytes(row) for row in (255 * rows).round().int().tolist()] == [
        b"abcd",
        b"\0a\0\0",
        bytes(4),
    ]
    tiled = Tiled(np.array([[1, 2, 3]]), 7).take(torch.tensor([0]))
    assert tiled.tolist() == [[1, 2, 3, 1, 2, 3, 1]]


def noise(seed, rows=64):
    random = np.random.default_rng(seed)
    return Examples.of(Tiled(random.random((rows, 256)), 256), random.integers(2, size=rows))


def test_training_stops_early_and_keeps_the_best_epoch():
    network, validation = build("lstm", Shape(16, 1)), noise(1)
    recipe = Recipe(learning_rate=0.003, epochs=200, patience=3, loss="squared")
    losses = [epoch["validation_loss"] for epoch in train(network, noise(0), validation, recipe)]
    assert len(losses) == np.argmin(losses) + 1 + 3 < 200
    logits = torch.from_numpy(predict(network, validation.rows, lambda net, x: net(x)))[:, 0]
    kept = functional.binary_cross_entropy_with_logits(logits, validation.y.cpu().float())
    assert kept.item() == pytest.approx(min(losses), rel=1e-3)


def test_balanced_classes_weigh_the_same():
    examples = Examples.of(Tiled(np.zeros((200, 9)), 9), np.arange(200) < 20)
    shares = []
    for balanced in False, True:
        network = build("cnn-1d", Shape(1, 9))
        recipe = Recipe(learning_rate=0.02, epochs=200, patience=200, balanced=balanced)
        validation = Examples.of(examples.rows, np.arange(200) < (100 if balanced else 20))
        losses = [epoch["train_loss"] for epoch in train(network, examples, validation, recipe)]
        shares.append(losses[-1])
    assert shares == pytest.approx([0.325, 0.693], abs=0.005)  # the entropies of 1:9 and 1:1


def test_a_network_that_diverges_says_so():
    recipe = Recipe(learning_rate=1e30, loss="squared")
    with pytest.raises(NetrepError, match="lower its learning_rate"):
        train(build("conv-ae", Shape(16, 1)), noise(0), noise(1), recipe)


@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_training_resumes_after_slurms_signal_as_if_it_had_not_stopped(optimizer, tmp_path):
    recipe = Recipe(optimizer, batch_size=2, epochs=3, cuda_graphs=True)
    data, checkpoint = (noise(0, 80), noise(1)), tmp_path / "checkpoint"
    unbroken, stopped, resumed = (build("cnn", Shape(16, 1)) for _ in range(3))
    expected = train(unbroken, *data, recipe)

    take, batches_taken = data[0].rows.take, []

    def counted(which):
        batches_taken.append(which)
        if len(batches_taken) == 50:  # within the second epoch
            os.kill(os.getpid(), signal.SIGTERM)
        return take(which)

    data[0].rows.take = counted
    with pytest.raises(SystemExit):
        train(stopped, *data, recipe, checkpoint=checkpoint)
    before = len(batches_taken)
    history = train(resumed, *data, recipe, checkpoint=checkpoint)
    assert len(batches_taken) - before == 2 * 40
    if torch.cuda.is_available():  # whose sums come in any order
        assert history[-1] == pytest.approx(expected[-1], rel=0.05)
    else:
        assert history == expected
        torch.testing.assert_close(resumed.state_dict(), unbroken.state_dict(), rtol=0, atol=0)


@on_gpu
@pytest.mark.parametrize("optimizer", OPTIMIZERS)
def test_replayed_steps_give_what_plain_ones_give_with_the_data_on_either_side(
    optimizer, monkeypatch
):
    recipe = Recipe(optimizer, batch_size=16, epochs=6, patience=6, cuda_graphs=True)
    replayed, plain = (build("cnn-1d", Shape(1, 256)) for _ in range(2))
    first = train(replayed, noise(0, 100), noise(1), recipe)
    plain.replayable = False
    monkeypatch.setattr(batches, "_resident", lambda data: data)
    for ours, expected in zip(first, train(plain, noise(0, 100), noise(1), recipe), strict=True):
        assert ours == pytest.approx(expected, rel=1e-4)
    torch.testing.assert_close(replayed.state_dict(), plain.state_dict(), rtol=0, atol=1e-4)


@on_gpu
@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_learns_in_mixed_precision_and_gives_the_same_codes_on_a_cpu(name):
    architecture, random = resolve_name(CATALOG[name].entry), np.random.default_rng(0)
    y = random.integers(2, size=1000)
    if architecture.reads_payload:
        shape, rows = PAYLOAD, Payloads([bytes([50 + 150 * c]) * 3000 for c in y], 7500)
    else:
        shape, rows = (
            Shape(1, 41),
            Tiled(random.random((1000, 41)) + y[:, None] * (np.arange(41) % 2), 41),
        )
    network, examples = build(name, shape), Examples.of(rows, y)
    network.initialise(CATALOG[name].params["initialiser"])
    recipe = Recipe(
        batch_size=32,
        epochs=6,
        loss=CATALOG[name].params["loss"],
        mixed_precision=True,
        cuda_graphs=True,
    )
    history = train(network, examples, examples, recipe)
    assert history[-1]["train_loss"] < 0.7 * history[0]["train_loss"]
    codes = predict(network, rows, lambda net, x: net.encode(x))[:50]
    on_cpu = network.cpu().encode(rows.take(torch.arange(50)).cpu()).detach().numpy()
    np.testing.assert_allclose(codes, on_cpu, rtol=1e-3, atol=1e-3)
