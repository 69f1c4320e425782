"""A frozen transformer's matrix products in 8 bits, which an x86 CPU does at twice the rate of float32."""

import torch
from torch import nn

# AVX2 adds two products in 16 bits, which overflow unless the weights keep to 7.
WEIGHT_LEVELS, INPUT_LEVELS = 63, 255


class Int8Linear(nn.Module):
    """Each output has its own scale, and each token its own range, so one outlier coarsens no other token."""

    def __init__(self, linear: nn.Linear) -> None:
        super().__init__()
        weight = linear.weight.detach()
        self._scales = weight.abs().amax(dim=1).clamp(min=1e-12) / WEIGHT_LEVELS
        levels = (weight / self._scales[:, None]).round_().to(torch.int8)
        self._packed = torch.ops.onednn.qlinear_prepack(levels, None)
        self._zeros = torch.zeros(len(weight), dtype=torch.long)
        bias = torch.zeros(len(weight)) if linear.bias is None else linear.bias.detach()
        # What a token's lowest value, which its levels leave out, adds to each output; and the bias.
        self._offsets = torch.stack([levels.sum(dim=1) * self._scales, bias])

    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        tokens = inputs.flatten(0, -2)
        lowest = tokens.amin(dim=1, keepdim=True)
        step = (tokens.amax(dim=1, keepdim=True) - lowest).clamp(min=1e-3) / INPUT_LEVELS
        levels = torch.addcmul(0.5 - lowest / step, tokens, 1 / step).to(torch.uint8)
        products = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, self._packed, self._scales, self._zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        outputs: torch.Tensor = products.mul_(step).addmm_(nn.functional.pad(lowest, (0, 1), value=1), self._offsets)
        return outputs.unflatten(0, inputs.shape[:-1])


def use_int8(network: nn.Module) -> None:
    """Replace its linear layers. It cannot be trained, saved or moved afterwards."""
    for name, child in network.named_children():
        if type(child) is nn.Linear:
            setattr(network, name, Int8Linear(child))
        else:
            use_int8(child)
