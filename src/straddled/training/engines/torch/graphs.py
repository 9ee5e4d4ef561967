"""A training step as a CUDA graph: one launch, where a small network would spend its time launching kernels."""

from collections.abc import Callable

import torch

WARM_UP = 3  # steps run as usual first, in which the libraries make their workspaces


class Replayed:
    """Calls one step on indices of one shape. The step must change its state in place, and not wait for the device."""

    def __init__(self, generator: torch.Generator) -> None:
        self.calls = 0
        self.stream, self.graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        self.graph.register_generator_state(generator)

    def __call__(self, step: Callable[[torch.Tensor], None], indices: torch.Tensor) -> None:
        """The step is not kept: it refers to our owner, and a cycle would leave the GPU's memory to the collector."""
        self.calls += 1
        if self.calls <= WARM_UP:  # on the stream that will be captured, as PyTorch asks
            self.stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(self.stream):
                step(indices)
            torch.cuda.current_stream().wait_stream(self.stream)
            return
        if self.calls == WARM_UP + 1:  # capturing records the step without running it
            self.indices = indices.contiguous().clone()
            with torch.cuda.graph(self.graph, stream=self.stream, capture_error_mode="thread_local"):
                step(self.indices)
        self.indices.copy_(indices)
        self.graph.replay()
