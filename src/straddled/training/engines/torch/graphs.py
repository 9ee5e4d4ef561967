"""A training step as a CUDA graph: one launch, where a small network would spend its time launching kernels."""

from collections.abc import Callable

import torch

WARM_UP = 3  # steps run as usual first, in which the libraries make their workspaces


class Replayed:
    """Calls `step` on indices of one shape. The step must change its state in place, and not wait for the device."""

    def __init__(self, step: Callable[[torch.Tensor], None], generator: torch.Generator) -> None:
        self.step, self.calls = step, 0
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        self.graph.register_generator_state(generator)

    def __call__(self, indices: torch.Tensor) -> None:
        self.calls += 1
        if self.calls <= WARM_UP:  # on the stream that will be captured, as PyTorch asks
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                self.step(indices)
            torch.cuda.current_stream().wait_stream(self.stream)
            return
        if self.calls == WARM_UP + 1:  # capturing records the step without running it
            self.indices = indices.contiguous().clone()
            with torch.cuda.graph(self.graph, stream=self.stream):
                self.step(self.indices)
        self.indices.copy_(indices)
        self.graph.replay()
