"""A training step as a CUDA graph: a small network's kernels take less time than their launch."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

Step = Callable[[Tensor, Tensor], None]
WARM_UP = 3  # steps in which cuDNN and the optimiser make their buffers


class Replayed:
    """Calls `step` a few times for each size of batch, then records it once and replays that."""

    def __init__(self, step: Step) -> None:
        self.step = step
        self.calls: Counter[int] = Counter()
        self.graphs: dict[int, tuple[torch.cuda.CUDAGraph, Tensor, Tensor]] = {}
        self.stream = torch.cuda.Stream()  # the default one cannot be recorded

    def __call__(self, rows: Tensor, y: Tensor) -> None:
        size = len(y)
        self.calls[size] += 1
        if size not in self.graphs:
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                if self.calls[size] <= WARM_UP:
                    self.step(rows, y)
                else:
                    self._record(rows.clone(), y.clone())
            torch.cuda.current_stream().wait_stream(self.stream)
        if size in self.graphs:
            graph, recorded_rows, recorded_y = self.graphs[size]
            recorded_rows.copy_(rows)
            recorded_y.copy_(y)
            graph.replay()

    def _record(self, rows: Tensor, y: Tensor) -> None:
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=self.stream):
            self.step(rows, y)
        self.graphs[len(y)] = graph, rows, y
