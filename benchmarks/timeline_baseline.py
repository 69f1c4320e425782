"""What one would write instead of `ncd.TimelineModel`: frame features, logistic regression and a smoothing pass.

Twice a second it takes DINOv2-small's class token and mean patch of the whole frame, and the frame difference on a
3×4 grid. Each step is joined with four means of the steps around it.
"""

import subprocess
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import StandardScaler

from ncd.datasets.labelled_time import LabelledSpan, flattened
from ncd.features.backbones.base import IMAGENET_MEAN, IMAGENET_STD
from ncd.features.weights import DEFAULT_WEIGHTS, pretrained_folder

WIDTH, HEIGHT, FRAMES_A_STEP = 154, 112, 5
AXES, CHANGE_COST = 48, 2.0
CONTEXT = ((0, 0), (-6, -3), (-2, -1), (1, 2), (3, 6))
MOTION_WIDTH = 12


@cache
def _network() -> Any:
    from transformers import AutoModel

    return AutoModel.from_pretrained(pretrained_folder(DEFAULT_WEIGHTS["dinov2"])).eval()


@torch.inference_mode()
def features(video: Path) -> np.ndarray:
    filters = f"fps={2 * FRAMES_A_STEP},scale={WIDTH}:{HEIGHT}:flags=area"
    command = ["ffmpeg", "-v", "error", "-i", str(video), "-vf", filters, "-f", "rawvideo", "-pix_fmt", "rgb24", "-"]
    frames = np.frombuffer(subprocess.check_output(command), np.uint8).reshape(-1, HEIGHT, WIDTH, 3)
    frames = frames[: len(frames) // FRAMES_A_STEP * FRAMES_A_STEP]
    grey = torch.tensor(frames[..., 1], dtype=torch.float32)
    changes = grey.diff(dim=0, prepend=grey[:1]).abs().unflatten(0, (-1, FRAMES_A_STEP)).mean(dim=1)
    motion = (torch.nn.functional.adaptive_avg_pool2d(changes, (3, 4)).flatten(1) + 0.1).log()
    pixels = (torch.tensor(frames[2::FRAMES_A_STEP]) / 255 - torch.tensor(IMAGENET_MEAN)) / torch.tensor(IMAGENET_STD)
    tokens = (_network()(batch.permute(0, 3, 1, 2)).last_hidden_state for batch in pixels.split(16))
    appearance = torch.cat([torch.cat([each[:, 0], each[:, 1:].mean(dim=1)], dim=1) for each in tokens])
    return torch.cat([motion, appearance], dim=1).numpy()


class Baseline:
    def __init__(self, recordings: Sequence[np.ndarray]) -> None:
        self._axes = PCA(AXES, random_state=0).fit(np.vstack(recordings)[:, MOTION_WIDTH:])
        self._scaler = StandardScaler().fit(np.vstack([self._reduced(each) for each in recordings]))
        self._training = np.vstack([self._with_context(each) for each in recordings])

    def typical_steps(self, among: np.ndarray, count: int, seed: int) -> np.ndarray:
        means = KMeans(count, n_init=3, random_state=seed).fit(self._training[among])
        return np.asarray(among[means.transform(self._training[among]).argmin(axis=0)])

    def fit(self, steps: np.ndarray, labels: np.ndarray, inverse_penalty: float) -> "Baseline":
        regression = LogisticRegression(C=inverse_penalty, class_weight="balanced", max_iter=300)
        self._regression = regression.fit(self._training[steps], labels)
        return self

    def predict(self, recording: np.ndarray) -> list[LabelledSpan]:
        evidence = np.log(self._regression.predict_proba(self._with_context(recording)) + 1e-12)
        best, origins = evidence[0], []
        for row in evidence[1:]:
            origins.append(np.where(best > best.max() - CHANGE_COST, np.arange(len(best)), best.argmax()))
            best = np.maximum(best, best.max() - CHANGE_COST) + row
        path = [best.argmax()]
        for origin in reversed(origins):
            path.append(origin[path[-1]])
        names = self._regression.classes_[path[::-1]]
        return flattened(LabelledSpan(at / 2, at / 2 + 0.5, str(name)) for at, name in enumerate(names))

    def _reduced(self, recording: np.ndarray) -> np.ndarray:
        return np.hstack([recording[:, :MOTION_WIDTH], self._axes.transform(recording[:, MOTION_WIDTH:])])

    def _with_context(self, recording: np.ndarray) -> np.ndarray:
        steps, numbers = self._scaler.transform(self._reduced(recording)), np.arange(len(recording))[:, None]
        around = (numbers + np.arange(first, last + 1) for first, last in CONTEXT)
        return np.hstack([steps[rows.clip(0, len(steps) - 1)].mean(axis=1) for rows in around])
