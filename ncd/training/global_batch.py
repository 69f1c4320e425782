"""Making the processes' shares of a batch behave as one batch, forwards and backwards.

Every process computes the same loss from all the features. The sums below therefore hand each process its share
of the gradient times the number of processes, and DDP's mean over them is the whole batch's gradient.
"""

from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import distributed
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from ncd.training.processes import rank_and_count


def own_share(size: int) -> slice:
    """This process's rows. They interleave, and a batch too small to go round is left whole."""
    rank, count = rank_and_count()
    return slice(rank, None, count) if size >= count else slice(None)


def gathered(share: torch.Tensor, size: int) -> torch.Tensor:
    """All `size` rows in order, from each process's `own_share` of them."""
    if len(share) == size:
        return share
    whole = share.new_zeros(size, *share.shape[1:])
    whole[own_share(size)] = share
    return _SumOverProcesses.apply(whole)


class GlobalBatchNorm(TorchFunctionMode):
    """Within this block, batch norm takes its statistics over all processes.

    torch's SyncBatchNorm runs on GPUs only, and swapping it in would drop the activation inside timm's norms.
    """

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: tuple[Any, ...] = (), kwargs: Mapping[str, Any] | None = None
    ) -> Any:
        return (_batch_norm if func is functional.batch_norm else func)(*args, **(kwargs or {}))


class _SumOverProcesses(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, tensor: torch.Tensor) -> torch.Tensor:
        total = tensor.clone(memory_format=torch.contiguous_format)
        if not total.is_meta:
            distributed.all_reduce(total)
        return total

    @staticmethod
    def backward(context: Any, gradient: torch.Tensor) -> torch.Tensor:
        return _SumOverProcesses.forward(context, gradient)


def _batch_norm(
    values: torch.Tensor,
    running_mean: torch.Tensor | None,
    running_var: torch.Tensor | None,
    weight: torch.Tensor | None = None,
    bias: torch.Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> torch.Tensor:
    if not training:
        return functional.batch_norm(values, running_mean, running_var, weight, bias, training, momentum, eps)
    exact = values.float()
    variance, mean = (part.double() for part in torch.var_mean(exact, [0, *range(2, values.ndim)], correction=0))
    moments = torch.stack([torch.ones_like(mean), mean, variance + mean.square()]) * (values.numel() // len(mean))
    count, total, squares = _SumOverProcesses.apply(moments)
    mean = total / count
    variance = (squares / count - mean.square()).clamp(min=0)
    if running_mean is not None and running_var is not None:
        with torch.no_grad():
            running_mean.lerp_(mean.to(running_mean), momentum)
            running_var.lerp_((variance * count / (count - 1)).to(running_var), momentum)
    scale = (variance + eps).rsqrt() * (1 if weight is None else weight)
    shift = (0 if bias is None else bias) - mean * scale
    by_channel = (-1, *[1] * (values.ndim - 2))
    return torch.addcmul(shift.float().view(by_channel), exact, scale.float().view(by_channel)).to(values.dtype)
