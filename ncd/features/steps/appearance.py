"""What the actor looks like: DINOv2's patch tokens of its crop, averaged over its silhouette.

The weights go into torch's own transformer layers, because importing transformers takes longer than encoding a
minute of video.
"""

import json

import numpy as np
import torch
from safetensors.torch import load_file
from torch import nn
from torch.nn import functional

from ncd.core.device import torch_device
from ncd.features.backbones.base import IMAGENET_MEAN, IMAGENET_STD
from ncd.features.backbones.loading import refusing_bad_weights
from ncd.features.settings import StepParams
from ncd.features.weights import pretrained_folder, weights_name

Tensors = dict[str, torch.Tensor]


class ActorEncoder(nn.Module):
    def __init__(self, config: dict, weights: Tensors, settings: StepParams) -> None:
        super().__init__()
        if config["model_type"] != "dinov2" or config.get("use_swiglu_ffn"):
            raise ValueError("it is not DINOv2 small, base or large, without registers")
        if settings.layers > config["num_hidden_layers"]:
            raise ValueError(f"it has {config['num_hidden_layers']} layers, and steps.layers is {settings.layers}")
        self.patches, self.patch, self.width = settings.patches, config["patch_size"], config["hidden_size"]
        self.layers = nn.Sequential(*(_layer(config, weights, number) for number in range(settings.layers)))
        self.norm = nn.LayerNorm(self.width, config["layer_norm_eps"])
        self.norm.load_state_dict({name: weights[f"layernorm.{name}"] for name in ("weight", "bias")})
        # The normalisation of the pixels is folded into their projection.
        mean, deviation = (255 * torch.tensor(values)[:, None, None] for values in (IMAGENET_MEAN, IMAGENET_STD))
        kernel = weights["embeddings.patch_embeddings.projection.weight"] / deviation
        bias = weights["embeddings.patch_embeddings.projection.bias"] - (kernel * mean).sum(dim=(1, 2, 3))
        first, grid = weights["embeddings.position_embeddings"][0].tensor_split([1])
        grid = grid.T.unflatten(1, (round(len(grid) ** 0.5), -1))[None]
        grid = functional.interpolate(grid, (self.patches, self.patches), mode="bicubic")[0].flatten(1).T
        self.kernel = nn.Buffer(kernel.permute(2, 3, 1, 0).flatten(0, 2).contiguous())
        self.positions, self.class_token = nn.Buffer(grid + bias), nn.Buffer(weights["embeddings.cls_token"] + first)

    @property
    def crop_side(self) -> int:
        return int(self.patches * self.patch)

    @torch.inference_mode()
    def forward(self, crops: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """From uint8 RGB `[N, side, side, 3]`, and the weight of each patch, `[N, patches²]`."""
        pixels, weights = (torch.from_numpy(array).to(self.kernel) for array in (crops, shares))
        patches = pixels.reshape(len(crops), self.patches, self.patch, self.patches, -1).transpose(2, 3)
        tokens = patches.flatten(3).flatten(1, 2) @ self.kernel + self.positions
        tokens = self.layers(torch.cat([self.class_token.expand(len(crops), -1, -1), tokens], dim=1))
        return (weights[:, None] @ self.norm(tokens[:, 1:]))[:, 0].cpu().numpy()


def load_encoder(settings: StepParams) -> ActorEncoder:
    name = weights_name(settings.model) or ""
    folder = pretrained_folder(name)
    with refusing_bad_weights(name, "DINOv2"):
        weights = {key: tensor.float() for key, tensor in load_file(folder / "model.safetensors").items()}
        encoder = ActorEncoder(json.loads((folder / "config.json").read_bytes()), weights, settings)
    return encoder.eval().to(torch_device())


def _layer(config: dict, weights: Tensors, number: int) -> nn.Module:
    def part(name: str) -> torch.Tensor:
        return weights[f"encoder.layer.{number}.{name}"]

    state: Tensors = {}
    for kind in ("weight", "bias"):
        projections = [part(f"attention.attention.{name}.{kind}") for name in ("query", "key", "value")]
        # Each branch's layer scale is folded into its last projection.
        first, second = (part(f"layer_scale{n}.lambda1").reshape((-1, 1) if kind == "weight" else -1) for n in (1, 2))
        state |= {
            f"self_attn.in_proj_{kind}": torch.cat(projections),
            f"self_attn.out_proj.{kind}": first * part(f"attention.output.dense.{kind}"),
            f"linear1.{kind}": part(f"mlp.fc1.{kind}"),
            f"linear2.{kind}": second * part(f"mlp.fc2.{kind}"),
            **{f"norm{n}.{kind}": part(f"norm{n}.{kind}") for n in (1, 2)},
        }
    sizes = config["hidden_size"], config["num_attention_heads"], len(state["linear1.bias"])
    layer = nn.TransformerEncoderLayer(
        *sizes, 0.0, "gelu", config["layer_norm_eps"], batch_first=True, norm_first=True, device="meta"
    )
    layer.load_state_dict(state, assign=True)
    return layer
