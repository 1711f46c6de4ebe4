"""How a network trains, with the defaults that the catalog and the trainer share."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    optimizer: str = "adam"
    learning_rate: float = 0.001
    loss: str = "cross-entropy"
    focal_gamma: float = 2.0
    balanced: bool = False  # every class weighs the same in the loss
    batch_size: int = 256
    epochs: int = 30
    patience: int = 5
    mixed_precision: bool = False  # on a GPU that has bfloat16
    cuda_graphs: bool = False  # on a GPU, for a network that is replayable
