"""TV-L1 in plain batched PyTorch, straight from the equations.

It is the peer of the CUDA kernels, and the tests' reference where OpenCV's contrib modules are missing.
"""

import torch
from torch import Tensor
from torch.nn.functional import grid_sample, pad

from ncd.flow.settings import Tvl1Settings


def plain_tvl1(first: Tensor, second: Tensor, settings: Tvl1Settings) -> Tensor:
    """The flow `[P, H, W, 2]` between floating-point frames `[P, H, W]` with values from 0 to 255."""
    step = settings.scale_step
    pyramid = [torch.stack([first, second], dim=1)]
    while len(pyramid) < settings.scales:
        height, width = (round(side * step) for side in pyramid[-1].shape[2:])
        if min(height, width) < 16:
            break
        pyramid.append(_resize(pyramid[-1], height, width, 1 / step, 1 / step))
    flow = _refine(pyramid[-1], torch.zeros_like(pyramid[-1]), settings)
    for images in reversed(pyramid[:-1]):
        height, width = images.shape[2:]
        flow = _resize(flow, height, width, flow.shape[2] / height, flow.shape[3] / width) / step
        flow = _refine(images, flow, settings)
    return flow.permute(0, 2, 3, 1)


def _refine(images: Tensor, flow: Tensor, settings: Tvl1Settings) -> Tensor:
    """One level. `images` and `flow` are `[P, 2, H, W]`."""
    limit, rate = settings.lambda_ * settings.theta, settings.tau / settings.theta
    first, second = images.split(1, dim=1)
    padded = pad(second, (1, 1, 1, 1), mode="replicate")
    slopes = padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2], padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]
    layers = torch.cat([second, slopes[0] / 2, slopes[1] / 2], dim=1)
    y, x = _coordinates(flow, *flow.shape[2:])
    px, py = torch.zeros_like(flow), torch.zeros_like(flow)
    for _ in range(settings.warps):
        sampled = _sample(layers, y + flow[:, 1], x + flow[:, 0], "bicubic", "zeros")
        warped, gradient = sampled[:, :1], sampled[:, 1:]
        offset = warped - (gradient * flow).sum(1, keepdim=True) - first
        norm = gradient.square().sum(1, keepdim=True).clamp(min=1e-20)
        running = torch.ones_like(first[..., :1, :1], dtype=torch.bool)
        for iteration in range(settings.outer_iterations * settings.inner_iterations):
            if iteration % settings.inner_iterations == 0:
                flow = torch.where(running, _median(flow, settings.median), flow)
            residual = offset + (gradient * flow).sum(1, keepdim=True)
            divergence = px - pad(px[..., :-1], (1, 0)) + py - pad(py[..., :-1, :], (0, 0, 1, 0))
            change = (-residual / norm).clamp(-limit, limit) * gradient + settings.theta * divergence
            flow = flow + change * running
            along_x, along_y = pad(flow.diff(dim=3), (0, 1)), pad(flow.diff(dim=2), (0, 0, 0, 1))
            pace = rate * running.to(flow.dtype)
            divisor = 1 + pace * torch.hypot(along_x, along_y)
            px, py = (px + pace * along_x) / divisor, (py + pace * along_y) / divisor
            running &= change.square().sum(1, keepdim=True).mean((2, 3), keepdim=True) > settings.epsilon**2
            if not running.any():
                break
    return flow


def _median(flow: Tensor, side: int) -> Tensor:
    windows = pad(flow, (side // 2,) * 4, mode="replicate").unfold(2, side, 1).unfold(3, side, 1)
    return windows.flatten(4).median(dim=4).values


def _resize(planes: Tensor, height: int, width: int, stride_y: float, stride_x: float) -> Tensor:
    y, x = _coordinates(planes, height, width)
    return _sample(planes, (y + 0.5) * stride_y - 0.5, (x + 0.5) * stride_x - 0.5, "bilinear", "border")


def _coordinates(like: Tensor, height: int, width: int) -> tuple[Tensor, ...]:
    axes = (torch.arange(side, dtype=like.dtype, device=like.device) for side in (height, width))
    return tuple(axis.expand(len(like), -1, -1) for axis in torch.meshgrid(*axes, indexing="ij"))


def _sample(planes: Tensor, y: Tensor, x: Tensor, mode: str, padding: str) -> Tensor:
    grid = torch.stack([(2 * x + 1) / planes.shape[3] - 1, (2 * y + 1) / planes.shape[2] - 1], dim=3)
    return grid_sample(planes, grid, mode=mode, padding_mode=padding, align_corners=False)
