"""The paper's networks at full size, on the meta device."""

import weakref

import pytest
import timm
import torch
from torch.utils._python_dispatch import TorchDispatchMode

from ncd.features.backbones import timm as timm_backbone
from ncd.features.weights import DEFAULT_WEIGHTS
from ncd.training import clips, memory
from ncd.workflow.params import ParamsFile
from ncd.workflow.studies.definition import builtin_studies, find_study, preset_settings, presets, read_study
from ncd.workflow.studies.plan import plan_study
from tests.mock_gpu import mock_gpu, tensors_in
from tests.project import REPOSITORY

CARD_BYTES = 24e9


class PeakMemory(TorchDispatchMode):
    """The most bytes that were alive at once, of all that any operation made."""

    def __init__(self):
        super().__init__()
        self.alive, self.bytes, self.peak = weakref.WeakSet(), 0, 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **kwargs or {})
        for storage in {tensor.untyped_storage() for tensor in tensors_in(result)}:
            if storage not in self.alive:
                self.alive.add(storage)
                self.add(storage.nbytes())
                weakref.finalize(storage, self.add, -storage.nbytes())
        return result

    def add(self, size):
        self.bytes += size
        self.peak = max(self.peak, self.bytes)


def trained_backbones():
    """Each network that a preset or a study trains, with its `train.chunk_size`."""
    studies = [(name, {}) for name in builtin_studies()] + [("tsne", preset_settings(name)) for name in presets()]
    plans = [plan_study(name, read_study(find_study(name)), preset, {}, ()) for name, preset in studies]
    sections = [plan.params_of(experiment) for plan in plans for experiment in plan.experiments]
    found = {(ParamsFile(sections=each).recipe().model, each["train"]["chunk_size"]) for each in sections}
    return [(model, chunk_size) for model, chunk_size in found if not model.is_frozen]


def test_every_preset_and_study_fits_24_gb(monkeypatch):
    monkeypatch.chdir(REPOSITORY)
    architecture = DEFAULT_WEIGHTS["tsn"].removeprefix("timm/").partition(".")[0]
    monkeypatch.setattr(timm_backbone, "pretrained_folder", str)
    monkeypatch.setattr(timm_backbone, "_load", lambda _: timm.create_model(architecture, num_classes=0))
    with mock_gpu(gigabytes=CARD_BYTES / 1e9):
        allowed = memory.memory_bytes(torch.device("cuda"))
    peaks = {}
    for model, chunk_size in trained_backbones():
        with torch.device("meta"):
            backbone = clips.build_backbone(model)
        size = chunk_size or memory.clips_that_fit(backbone, torch.bfloat16, allowed)
        # In float32: the weights, their gradient and Adam's moments. Autocast knows no meta device, hence the cast.
        state = 4 * memory.weight_bytes(backbone)
        with PeakMemory() as count:
            pixels = torch.empty(size, *backbone.clip_format.shape, dtype=torch.uint8, device="meta")
            backbone.bfloat16()(pixels).sum().backward()
        peaks[model.backbone, model.size] = (memory.DRIVER_BYTES + state + count.peak) / CARD_BYTES
    assert {name for name, _ in peaks} == {"r2plus1d", "slowfast", "p3d", "tsn"}
    assert all(0.6 < share < 0.95 for share in peaks.values()), peaks


@pytest.mark.parametrize("clip_count", [40, 400])
def test_a_batch_takes_the_memory_of_one_chunk(clip_count, small_network, monkeypatch):
    encoder = clips.BackboneEncoder(clips.ModelParams(), None)
    each = memory.clip_bytes(encoder.backbone, torch.float32)
    monkeypatch.setattr(memory, "CPU_BYTES", 28 * each)
    pixels = torch.zeros(clip_count, *encoder.backbone.clip_format.shape, dtype=torch.uint8)
    with PeakMemory() as count:
        encoder(pixels).sum().backward()
    assert max(encoder.backbone.batches) == 20
    assert count.peak - pixels.nbytes < 2 * 20 * each


def test_a_network_that_cannot_be_counted_still_trains(small_network):
    encoder = clips.BackboneEncoder(clips.ModelParams(), None)
    encoder.backbone.layers.register_forward_hook(lambda layers, inputs, output: output / output.max().item())
    encoder(torch.zeros(32, *encoder.backbone.clip_format.shape, dtype=torch.uint8)).sum().backward()
    assert max(encoder.backbone.batches) == memory.UNCOUNTED_CLIPS
