"""Where the work runs, and how small steps are kept from starving a GPU."""

from collections import Counter
from collections.abc import Callable

import torch
from torch import Tensor

from bayguard.errors import InputError

CPU = torch.device("cpu")
WARM_UP_CALLS = 3

Step = Callable[..., Tensor]


def choose(name: str) -> torch.device:
    """`auto`, `cpu`, `cuda` or `cuda:N`."""
    gpus = torch.cuda.device_count() if torch.cuda.is_available() else 0
    if name == "cpu" or (name == "auto" and not gpus):
        return CPU
    if (index := int(name.partition(":")[2] or 0)) >= gpus:
        raise InputError(f"--device {name}: PyTorch {torch.__version__} finds {gpus} CUDA devices")
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


def graphed(step: Step, device: torch.device) -> Step:
    """Launching a small kernel takes longer than running it, so a whole step is recorded once for
    each shape of its arguments, and replayed. It must not read a value back to the host."""
    if device.type != "cuda":
        return step
    calls, stream = Counter[object](), torch.cuda.Stream()
    recordings: dict[object, tuple[torch.cuda.CUDAGraph, list[Tensor], Tensor]] = {}

    def replay(*arguments: Tensor) -> Tensor:
        shapes = tuple(each.shape for each in arguments)
        calls[shapes] += 1
        if calls[shapes] <= WARM_UP_CALLS:  # what is made on first use cannot be recorded
            stream.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(stream):
                result = step(*arguments)
            torch.cuda.synchronize()
            return result
        if shapes not in recordings:
            graph, slots = torch.cuda.CUDAGraph(), [each.clone() for each in arguments]
            with torch.cuda.graph(graph, stream=stream):
                recordings[shapes] = graph, slots, step(*slots)
        graph, slots, result = recordings[shapes]
        for slot, argument in zip(slots, arguments, strict=True):
            slot.copy_(argument)
        graph.replay()
        return result.clone()

    return replay
