"""The methods, the evaluation and their memory on 100,000 cached clips of 100 classes.

The features are random numbers around a centre for each class, as wide as the default encoder's.
python -m benchmarks.many_clips [clips]
"""

import json
import shutil
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.machine import save
from benchmarks.timing import timed
from ncd.core.files import write_document
from ncd.datasets.split import Split, TrainingClip, write_split, write_truth
from ncd.features.extractor import PATTERNS
from ncd.features.motion import MotionPatterns
from ncd.features.streams import Stream
from ncd.features.table import Features
from ncd.workflow import paths
from ncd.workflow.params import ParamsFile
from ncd.workflow.project.source import source_file

CLASSES, NOVEL, GROUPS, HELD_OUT_GROUPS, VARIANTS = 100, 10, 50, 10, 1
MOTION_STREAMS = MotionPatterns(*PATTERNS[2], mirror_invariant=True).streams
STREAMS = [*(Stream(name, 768) for name in ("action", "pose", "pose_change")), *MOTION_STREAMS]
NOISE_OVER_SIGNAL = 4


def write_inputs(clips: int, project: Path) -> None:
    generator = np.random.default_rng(0)
    width = sum(stream.width for stream in STREAMS)
    classes, groups = generator.integers(CLASSES, size=clips).tolist(), generator.integers(GROUPS, size=clips).tolist()
    centres = generator.standard_normal((CLASSES, width), np.float32) / NOISE_OVER_SIGNAL
    values = np.empty((clips, VARIANTS, width), np.float16)
    for row, label in enumerate(classes):
        values[row] = centres[label] + generator.standard_normal((VARIANTS, width), np.float32)
    keys = [f"{row:020x}" for row in range(clips)]
    Features(keys, STREAMS, values).save(project / paths.FEATURES)
    known = CLASSES - NOVEL
    train = [
        TrainingClip(key, label if label < known else None, group, row, 0)
        for row, (key, label, group) in enumerate(zip(keys, classes, groups, strict=True))
        if group >= HELD_OUT_GROUPS
    ]
    held_out = [key for key, group in zip(keys, groups, strict=True) if group < HELD_OUT_GROUPS]
    pool = [clip.key for clip in train if clip.label is not None and clip.group % 2]
    write_split(project / paths.SPLIT, Split([str(label) for label in range(known)], NOVEL, train, held_out, pool))
    truth = dict(zip(keys, map(str, classes), strict=True))
    write_truth(project / paths.TRAINING_TRUTH, {clip.key: truth[clip.key] for clip in train})
    write_truth(project / paths.HELD_OUT_TRUTH, {key: truth[key] for key in held_out})
    write_truth(project / paths.ANSWERS, {})
    write_document(project / paths.BAD_CLIPS, clips=[])


def main() -> None:
    clips = int(sys.argv[1]) if sys.argv[1:] else 100_000
    with tempfile.TemporaryDirectory() as folder:
        project = Path(folder)
        shutil.copy(source_file("params.yaml"), project)
        shutil.copytree(source_file("stages"), project / "stages")
        # In a process of its own, since a child's peak memory starts at its parent's.
        timed(sys.executable, "-c", f"from {__spec__.name} import *; write_inputs({clips}, Path({folder!r}))")
        sections = ParamsFile(project / paths.PARAMS).sections
        stages = [f"discover {name}" for name in sections["discovery"]["methods"]]
        stages += [*(f"open_set {name}" for name in sections["open_set"]["methods"]), "open_world", "evaluate"]
        figures = {
            stage: timed(sys.executable, "-m", *f"stages.{stage}".split(), folder=project)[0] for stage in stages
        }
        metrics = {
            path.stem: json.loads(path.read_bytes()) for path in sorted((project / paths.METRICS).glob("*.json"))
        }
    print(save("many_clips", {"clips": clips, "stages": figures, "metrics": metrics}).read_text())


if __name__ == "__main__":
    main()
