"""Where the stages read and write, relative to the project. `dvc.yaml` names the same paths."""

import os
from pathlib import Path

PARAMS = Path("params.yaml")
VOCABULARY = Path("vocabulary.txt")
CODE = Path("data/code")
METHOD_SETTINGS = Path("data/settings")
DEMO = Path("data/demo")
MEDIA = Path("data/scan/media.json")
ANNOTATIONS = Path("data/scan/annotations.json")
WEIGHTS_CHECKSUMS = Path("data/scan/weights.json")
METHOD_CODE = Path("data/scan/methods")
RETRIES = Path("data/scan/retries.json")
ANSWERS = Path("data/scan/answers.json")
RECORDINGS = Path("data/scan/recordings/spans.json")
RECORDING_FILES = Path("data/scan/recordings/files.json")
RECORDING_RETRIES = Path("data/scan/recordings/retries.json")
RECORDING_WEIGHTS = Path("data/scan/recordings/weights.json")
RECORDING_ANNOTATIONS = Path("data/scan/recordings/annotations.json")
STEPS = Path("data/steps/recordings")
STEPS_ORIGIN = Path("data/steps/origin.json")
BAD_RECORDINGS = Path("data/steps/bad_recordings.json")
FRAMES = Path("data/decode/clips")
SAMPLINGS = Path("data/decode/samplings.json")
BAD_CLIPS = Path("data/decode/bad_clips.json")
FLOW = Path("data/flow/clips")
FLOW_BACKEND = Path("data/flow/backend.json")
SHARDS = Path("data/shards")
SPLIT = Path("data/split/split.json")
TRAINING_TRUTH = Path("data/split/training_truth.json")
HELD_OUT_TRUTH = Path("data/split/held_out_truth.json")
FEATURES = Path("data/embed/features.safetensors")
DISCOVERY = Path("data/methods/discovery")
OPEN_SET = Path("data/methods/open_set")
TIMELINE = Path("data/methods/timeline")
OPEN_WORLD = Path("data/methods/open_world")
MODEL = OPEN_WORLD / "model.safetensors"
REPORT = Path("data/report/report.html")
AUDIT = Path("data/audit")
METRICS = Path("metrics")


def workspace() -> Path:
    """The user's own checkout. Studies, `dvc exp run --temp` and `--queue` run in a copy without ignored files."""
    return Path(os.environ.get("NCD_ROOT") or os.environ.get("DVC_ROOT", ".")).resolve()


def user_path(setting: str) -> Path:
    """A folder named in `params.yaml`. Only the demo belongs to an experiment's own copy of the project."""
    path = Path(setting).expanduser()
    return (path if path == DEMO else workspace() / path).resolve()
