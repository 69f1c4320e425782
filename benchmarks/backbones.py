"""Checks and times one epoch of each paper's backbone, from `params.yaml`, `data/shards` and `data/split` alone.

Weights are random. Clips and batches have the papers' sizes, whatever the number of clips at hand.

python -m benchmarks.backbones [--steps 6] [--gigabytes 24] [--frames N] [--size N] [--batch-size N] [backbone ...]
"""

import argparse
import json
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import save_file
from torch.optim.optimizer import register_optimizer_step_post_hook

from benchmarks.machine import save
from ncd.core.device import PRECISIONS, precision_name, torch_device
from ncd.datasets.split import read_split
from ncd.errors import NcdError, one_line_errors
from ncd.features.backbones.base import build_backbone
from ncd.features.weights import DEFAULT_WEIGHTS
from ncd.training.clips import BackboneEncoder, ClipInputs
from ncd.training.data import UNLABELLED
from ncd.training.memory import clip_bytes
from ncd.video.shards import Shards
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.runs import configured_method
from ncd.workflow.studies.definition import preset_settings

# The method and the preset that each backbone runs under.
PROTOCOLS = {
    "r2plus1d": ("nev_ncd", "nev_ncd_ucf101"),
    "slowfast": ("nev_ncd", "nev_ncd_ucf101"),
    "p3d": ("nev_ncd", "nev_ncd_ucf101"),
    "tsn": ("podn", "podn_ucf101"),
}
# Until then kernels load and no batch has been decoded ahead.
UNTIMED_STEPS = 2
GIB = 2**30


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("backbones", nargs="*", default=list(PROTOCOLS))
    parser.add_argument("--steps", type=int, default=6, help=f"in the epoch; more than {UNTIMED_STEPS}")
    parser.add_argument("--gigabytes", type=float, help="use no more of the GPU's memory")
    for smaller in ("--frames", "--size", "--batch-size"):
        parser.add_argument(smaller, type=int, help="in place of the paper's")
    options = parser.parse_args()
    if options.steps <= UNTIMED_STEPS or set(options.backbones) - set(PROTOCOLS):
        parser.error(f"it takes more than {UNTIMED_STEPS} steps of {', '.join(PROTOCOLS)}")
    if options.gigabytes and torch_device().type == "cuda":
        whole = torch.cuda.get_device_properties().total_memory
        torch.cuda.set_per_process_memory_fraction(min(options.gigabytes * 1e9 / whole, 1.0))
    figures = {}
    for backbone in options.backbones:
        with tempfile.TemporaryDirectory() as folder:
            figures[backbone] = one_epoch(*configured(backbone, options, Path(folder)))
        print(backbone, figures[backbone], flush=True)
        save("backbones", {"options": vars(options), "runs": figures})


def configured(backbone: str, options: argparse.Namespace, folder: Path) -> tuple[Any, ClipInputs, np.ndarray]:
    """The method, and clips with their labels, repeated until they fill its batch."""
    name, preset = PROTOCOLS[backbone]
    settings = preset_settings(preset) | {
        "model.backbone": backbone,
        "model.weights": str(random_tsn_weights(folder)) if backbone == "tsn" else None,
        "train.epochs": 1,
        "train.steps_per_epoch": options.steps,
    }
    smaller = {"model.frames": options.frames, "model.size": options.size, "train.batch_size": options.batch_size}
    sections = ParamsFile().sections
    for dotted, value in (settings | {key: value for key, value in smaller.items() if value}).items():
        section, key = dotted.split(".")
        sections[section][key] = value
    params, shards = ParamsFile(sections=sections), Shards(paths.SHARDS)
    method = configured_method(name, params)
    clips = [clip for clip in read_split(paths.SPLIT).train if clip.key in shards.keys]
    # P-ODN keeps some of its labelled clips for calibration.
    rows = [([clip for clip in clips if clip.label is not None] * 2 * method.batch_size)[: 2 * method.batch_size]]
    labels = [clip.label for clip in rows[0]]
    if name == "nev_ncd":
        method.n_novel = 2 if options.batch_size else settings["split.novel"]
        count = method.n_novel * method.unlabelled_per_class
        rows.append((clips * count)[:count])
        labels += [UNLABELLED] * count
    keys = [clip.key for part in rows for clip in part]
    return method, ClipInputs(shards, keys, params.recipe(), torch_device()), np.array(labels)


def one_epoch(method: Any, clips: ClipInputs, labels: np.ndarray) -> dict[str, float]:
    on_gpu, ends, sizes = clips.device.type == "cuda", [], []

    def end_step(*_: object) -> None:
        if on_gpu:
            torch.cuda.synchronize()
        ends.append(time.perf_counter())

    def note_batch(module: torch.nn.Module, _: object, features: torch.Tensor) -> None:
        if isinstance(module, BackboneEncoder) and module.training:
            sizes.append(len(features))

    if on_gpu:
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    started = time.perf_counter()
    with register_optimizer_step_post_hook(end_step), torch.nn.modules.module.register_module_forward_hook(note_batch):
        method.fit(clips, labels)
    seconds = time.perf_counter() - started
    check(method, clips)
    encoder = method.encoder.train()
    chunk = -(-sizes[-1] // -(-sizes[-1] // encoder.chunk_size()))
    figures = {
        "clips_a_second": round(sum(sizes[UNTIMED_STEPS:]) / (ends[-1] - ends[UNTIMED_STEPS - 1]), 1),
        "clips_a_step": sizes[-1],
        "chunk_size": encoder.chunk_size(),
        "largest_chunk": chunk,
        "seconds": round(seconds, 1),
    }
    if on_gpu:
        counted = chunk * clip_bytes(encoder.backbone, PRECISIONS[precision_name(clips.device)])
        peaks = {"peak_gib": torch.cuda.max_memory_allocated(), "reserved_gib": torch.cuda.max_memory_reserved()}
        figures |= {name: round(size / GIB, 2) for name, size in ({"counted_gib": counted} | peaks).items()}
    return figures


def check(method: Any, clips: ClipInputs) -> None:
    """`fit` has already refused a loss that is not finite."""
    torch.manual_seed(method.random_state)
    before, after = (next(each.parameters()) for each in (build_backbone(clips.recipe.model), method.encoder))
    if before.equal(after.cpu()):
        raise NcdError(f"training {clips.recipe.model.backbone} left its first layer as it was")
    if not np.isfinite(method.outputs(clips[np.arange(2)])["embedding"]).all():
        raise NcdError(f"the trained {clips.recipe.model.backbone} gives features that are not finite")


def random_tsn_weights(folder: Path) -> Path:
    """The default encoder's architecture, in the hub's layout."""
    import timm

    architecture = DEFAULT_WEIGHTS["tsn"].removeprefix("timm/").partition(".")[0]
    network: Any = timm.create_model(architecture)
    config = {"architecture": architecture, "num_classes": 1000, "pretrained_cfg": network.pretrained_cfg}
    (folder / "config.json").write_text(json.dumps(config))
    save_file(network.state_dict(), folder / "model.safetensors")
    return folder


if __name__ == "__main__":
    with one_line_errors():
        main()
