"""A small video that never changes. Its features tell whether today's code computes what a stored model expects."""

from importlib.metadata import version

import cv2
import numpy as np
import torch

from ncd.core.fingerprint import fingerprint
from ncd.features.backbones.base import Backbone
from ncd.features.extractor import Extractor
from ncd.features.framing import plain_pixels
from ncd.features.provenance import Provenance, Weights, encoded
from ncd.features.settings import Recipe
from ncd.features.weights import find_weights
from ncd.flow.clip import flow_members
from ncd.flow.params import FlowParams
from ncd.video.clip import Clip
from ncd.video.decode import frame_members
from ncd.video.sampling import DecodeParams, sample_snippets

# Stored models rest on this video: any change to it refuses them all.
HEIGHT, WIDTH, RATE, FRAMES = 240, 320, 25, 50
LIBRARIES = ("numpy", "timm", "torch", "torchvision", "transformers")


def feature_code(recipe: Recipe) -> str:
    return fingerprint([__name__, f"ncd.features.backbones.{recipe.model.backbone}"])


def library_versions() -> dict[str, str]:
    """Without the name of the build, such as `+cpu`."""
    return {name: version(name).partition("+")[0] for name in LIBRARIES} | {"opencv": cv2.__version__}


def is_current(provenance: Provenance, recipe: Recipe, weights_checksum: str | None) -> bool:
    """Whether nothing has changed since it was recorded, which spares the time to run the probe."""
    now = weights_checksum, feature_code(recipe), library_versions()
    return (provenance.weights.checksum, provenance.code, provenance.libraries) == now


def record_frozen(recipe: Recipe, weights: Weights, extractor: Extractor) -> Provenance:
    """The `extractor` must compute in `PROBE_PRECISION`."""
    (values,) = extractor([probe_clip(recipe.decode, recipe.flow)])
    parts = np.split(values, np.cumsum([stream.width for stream in extractor.streams])[:-1], axis=1)
    streams = {stream.name: part for stream, part in zip(extractor.streams, parts, strict=True)}
    return _recorded(recipe, weights if weights.name else Weights(checksum=extractor.random_weights), streams)


@torch.no_grad()
def record_trained(recipe: Recipe, backbone: Backbone) -> Provenance:
    """For a backbone that was trained end to end. The weights are those that it started from."""
    pixels = plain_pixels(probe_clip(recipe.decode, recipe.flow), backbone.clip_format)
    values = backbone.eval()(torch.from_numpy(pixels)[None].to(next(backbone.parameters()).device))
    unit = torch.nn.functional.normalize(values.float())
    return _recorded(recipe, find_weights(recipe.model), {"backbone": unit.cpu().numpy()})


def _recorded(recipe: Recipe, weights: Weights, streams: dict[str, np.ndarray]) -> Provenance:
    probe = {name: encoded(values) for name, values in streams.items()}
    return Provenance(weights=weights, code=feature_code(recipe), libraries=library_versions(), probe=probe)


def probe_clip(decode: DecodeParams, flow: FlowParams) -> Clip:
    """The same on every machine: TV-L1 runs on the CPU, and ffmpeg, whose builds round differently, is left out."""
    sampling = sample_snippets(np.arange(FRAMES) / RATE, decode)
    numbers = sampling.distinct_numbers()
    rgb = probe_frames(numbers, decode.short_side)
    grey = np.stack([cv2.cvtColor(frame, cv2.COLOR_RGB2GRAY) for frame in probe_frames(numbers, flow.short_side)])
    images = frame_members("probe", sampling, rgb, decode.jpeg_quality)
    return Clip(images + flow_members("probe", sampling, grey, flow, "cpu"))


def probe_frames(numbers: list[int], short_side: int) -> np.ndarray:
    """RGB `[T, H, W, 3]`: a patterned block that leaps across a chequered room, off centre and ever faster."""
    # Only RandomState promises the same numbers in every version of NumPy.
    generator = np.random.RandomState(0)

    def tiles(rows: int, columns: int, side: int) -> np.ndarray:
        return generator.randint(30, 226, (rows, columns, 3)).astype(np.uint8).repeat(side, 0).repeat(side, 1)

    room, block = tiles(HEIGHT // 20, WIDTH // 20, 20), tiles(11, 6, 10)
    height, frames = min(short_side, HEIGHT), []
    for number in numbers:
        frame, top, left = room.copy(), 40 + (number - 30) ** 2 // 12, 110 + number + number**2 // 60
        frame[top : top + len(block), left : left + block.shape[1]] = block
        frames.append(cv2.resize(frame, (height * WIDTH // HEIGHT, height), interpolation=cv2.INTER_AREA))
    return np.stack(frames)
