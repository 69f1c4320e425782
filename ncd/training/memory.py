"""How many clips a backbone can train on at once. It is counted on the meta device, which allocates nothing."""

from itertools import chain

import torch
from torch.func import functional_call

from ncd.features.backbones.base import Backbone

# Not the machine's own, because the chunks decide batch norm's statistics and a CPU's results are to repeat anywhere.
CPU_BYTES = 8 * 2**30
# What the driver and the libraries' kernels hold, outside torch's allocator.
DRIVER_BYTES = 2**30
# The rest is for the backward pass's own tensors, cuDNN's workspace and gaps between blocks.
ACTIVATION_SHARE = 0.75
# The weights and their rounded copy, the summed gradient and a chunk's, and Adam's two moments.
WEIGHT_COPIES = 5.5
# Batch norm needs two.
MIN_CLIPS = 2
UNCOUNTED_CLIPS = 16


def memory_bytes(device: torch.device) -> int:
    """All that this process may take, rather than what is free now, so that each run chooses alike."""
    if device.type != "cuda":
        return CPU_BYTES
    index = torch.cuda.current_device() if device.index is None else device.index
    allowed = torch.cuda.get_device_properties(index).total_memory * torch.cuda.get_per_process_memory_fraction(index)
    return int(allowed) - DRIVER_BYTES


def clips_that_fit(backbone: Backbone, precision: torch.dtype, memory: int) -> int:
    room = ACTIVATION_SHARE * (memory - WEIGHT_COPIES * weight_bytes(backbone))
    try:
        return max(MIN_CLIPS, int(room // clip_bytes(backbone, precision)))
    # One of timm's networks may branch on its values, or use an operation that the meta device lacks.
    except RuntimeError:
        return UNCOUNTED_CLIPS


def weight_bytes(backbone: Backbone) -> int:
    return sum(weight.nbytes for weight in backbone.parameters())


def clip_bytes(backbone: Backbone, precision: torch.dtype) -> int:
    """What the forward pass keeps of one clip for the backward pass."""

    def stand_in(tensor: torch.Tensor) -> torch.Tensor:
        dtype = precision if tensor.is_floating_point() else tensor.dtype
        return torch.empty_like(tensor, dtype=dtype, device="meta", requires_grad=tensor.requires_grad)

    state = {name: stand_in(tensor) for name, tensor in chain(backbone.named_parameters(), backbone.named_buffers())}
    clips = torch.empty(MIN_CLIPS, *backbone.clip_format.shape, dtype=torch.uint8, device="meta")
    kept = {clips.untyped_storage()}
    with (
        torch.autograd.graph.saved_tensors_hooks(lambda tensor: kept.add(tensor.untyped_storage()), lambda none: none),
        torch.random.fork_rng(devices=[]),
    ):
        functional_call(backbone, state, clips)
    kept -= {tensor.untyped_storage() for tensor in state.values()}
    return sum(storage.nbytes() for storage in kept) // MIN_CLIPS
