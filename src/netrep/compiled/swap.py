"""Makes a faster twin of a plain network, for the trainer.

The twin shares the network's weights, so training the one trains the other. It computes equal rows
once and skips padding, so its gradients with respect to the *inputs* are not the plain network's.
"""

import copy
from typing import Any, TypeVar, cast

from torch import nn

from netrep.compiled import pictures, recurrence
from netrep.compiled.dropout import Dropout
from netrep.compiled.tiles import TiledConvolutions
from netrep.networks.base import PAYLOAD, Network, PayloadNetwork, Shape
from netrep.networks.layers import Crop, Noise, States, Tile

Layers = list[Any]
SomeNetwork = TypeVar("SomeNetwork", bound=Network)


def fast_twin(network: SomeNetwork) -> SomeNetwork:
    """Return the twin. A user's own network is returned as it is, since its layers are unknown."""
    if not type(network).__module__.startswith("netrep.networks."):
        return network
    twin = copy.copy(network)
    twin._modules = dict(network._modules)
    for name, part in network.named_children():
        if isinstance(part, Network):
            setattr(twin, name, fast_twin(part))
        elif isinstance(part, nn.Sequential):
            setattr(twin, name, nn.Sequential(*_swapped(list(part), network)))
    return twin.train(network.training)


def _swapped(layers: Layers, network: Network) -> Layers:
    kinds = list(map(type, layers))
    if States in kinds:
        states = (recurrence.States(one.lstm) if type(one) is States else one for one in layers)
        return _with_fast_dropout(list(states))
    if kinds[0] is Tile:
        end = kinds.index(nn.Flatten)
        return [TiledConvolutions(layers[0], layers[1:end]), *_with_fast_dropout(layers[end:])]
    if not isinstance(network, PayloadNetwork):
        return layers
    if nn.Flatten in kinds:
        end = kinds.index(nn.Flatten)
        return [*_encoder(layers[:end], network.shape), *layers[end:]]
    start = kinds.index(nn.Unflatten) + 1
    return [*layers[:start], _decoder(layers[start:])]


def _with_fast_dropout(layers: Layers) -> Layers:
    return [Dropout(layer.p) if type(layer) is nn.Dropout else layer for layer in layers]


def _encoder(layers: Layers, shape: Shape) -> Layers:
    """Swap blocks of a convolution, an activation and a pooling, with noise or dropout between."""
    runs: list[Layers] = [[]]  # a random layer starts a new run, since it makes equal rows differ
    for at, layer in enumerate(layers):
        if type(layer) is nn.Conv2d:
            # A rising activation and max-pooling commute, so pooling first saves work.
            activation, pool = layers[at + 1], pictures.Pool(layers[at + 2].kernel_size)
            runs[-1].append(nn.Sequential(pictures.Convolution(layer), pool, activation))
        elif type(layer) in (Noise, nn.Dropout):
            runs.append([pictures.Noise(layer.deviation) if type(layer) is Noise else layer])
    if runs[0] and shape == PAYLOAD:
        # The third block's rows are coarse, so the first two can skip more of the padding.
        first, second, third, *rest = runs[0]
        runs[0] = [pictures.Stem(pictures.Stem(first, second), third), *rest]
    return [Crop(_seen_side(layers, shape.side)), *(pictures.Pictures(*run) for run in runs if run)]


def _seen_side(layers: Layers, side: int) -> int:
    """Return how many of a picture's rows and columns can reach the output.

    Each pooling drops an odd last row and column: the paper's CNN sees only 38 of its 50.
    """
    for layer in layers:
        if type(layer) is nn.Conv2d:
            side += 2 * int(layer.padding[0]) - layer.kernel_size[0] + 1
        elif type(layer) is nn.MaxPool2d:
            side //= cast(int, layer.kernel_size)
    for layer in reversed(layers):
        if type(layer) is nn.Conv2d:
            side += layer.kernel_size[0] - 1
        elif type(layer) is nn.MaxPool2d:
            side *= cast(int, layer.kernel_size)
    return side


def _decoder(layers: Layers) -> nn.Module:
    """Swap convolutions, and transposed ones together with the crop that follows each."""
    swapped: Layers = []
    for at, layer in enumerate(layers):
        if type(layer) is nn.ConvTranspose2d:
            swapped.append(pictures.Doubling(layer, layers[at + 1]))
        elif type(layer) is not Crop:
            swapped.append(pictures.Convolution(layer) if type(layer) is nn.Conv2d else layer)
    return pictures.Pictures(*swapped)
