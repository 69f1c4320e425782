"""What the 3D networks share: their memory layout and their convolutions."""

import torch
from torch import nn

Extent = tuple[int, int, int]  # time, height, width


def as_volumes(clips: torch.Tensor) -> torch.Tensor:
    """`[B, T, H, W, C]` to `[B, C, T, H, W]`, still channels last in memory."""
    return clips.permute(0, 4, 1, 2, 3)


class GlobalAverage(nn.Module):
    """`[B, C, T, H, W]` to `[B, C]`. torch's own pooling sends its gradient back channels first."""

    def forward(self, volumes: torch.Tensor) -> torch.Tensor:
        return volumes.permute(0, 2, 3, 4, 1).mean(dim=(1, 2, 3))


def store_channels_last(network: nn.Module) -> None:
    """Kernels in the clips' own layout, so that no layer has to reorder either."""
    network.to(memory_format=torch.channels_last_3d)


def convolution(inputs: int, outputs: int, kernel: Extent, stride: Extent = (1, 1, 1)) -> nn.Conv3d:
    """Padded to keep the size, with He's initialisation, and without a bias because a batch norm follows."""
    padding = kernel[0] // 2, kernel[1] // 2, kernel[2] // 2
    layer = nn.Conv3d(inputs, outputs, kernel, stride, padding, bias=False)
    nn.init.kaiming_normal_(layer.weight, mode="fan_out", nonlinearity="relu")
    return layer


def closing_norm(channels: int) -> nn.BatchNorm3d:
    """Ends a residual branch. It starts at zero, so that a deep network begins training as a shallow one."""
    norm = nn.BatchNorm3d(channels)
    nn.init.zeros_(norm.weight)
    return norm


def stem_pool() -> nn.MaxPool3d:
    return nn.MaxPool3d((1, 3, 3), (1, 2, 2), (0, 1, 1))
