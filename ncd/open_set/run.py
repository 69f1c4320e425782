"""Both phases of one open-set method, with its model and its predictions after each."""

from collections.abc import Mapping
from pathlib import Path

from ncd.evaluation.results import MODEL_FILE, Results, skip
from ncd.open_set.detector import Detector
from ncd.open_set.oracle import Oracle
from ncd.training.method import Settings, method_class, new_method
from ncd.training.saved import save_method
from ncd.training.setup import Setup

FIRST_PHASE_MODEL_FILE = "first_phase.safetensors"


def run_open_set(name: str, setup: Setup, truth: Mapping[str, str], settings: Settings, folder: Path) -> None:
    """`truth` holds the classes of the training clips, and goes to the oracle alone."""
    data = setup.data
    if not len(data.labelled):
        return skip(folder, "it needs labelled training clips")
    method = new_method(method_class("ncd.open_set", name), data, 0, settings)
    assert isinstance(method, Detector)
    history = method.fit(data)
    save_method(folder / FIRST_PHASE_MODEL_FILE, method, setup.space)
    outputs = method.predict(data.inputs, setup.held_out)
    details = method.describe(data)

    oracle = Oracle(truth, data.inputs.keys)
    if setup.hidden_class_count:
        method.learn_new_classes(data, oracle)
    save_method(folder / MODEL_FILE, method, setup.space)
    if outputs:
        outputs["final_class"] = method.predict(data.inputs, setup.held_out)["class"]
    details |= {
        "final_classes": method.classes,
        "answers": oracle.answers,
        "new_class_count": setup.hidden_class_count,
        "mixtures": method.new_class_mixtures,
    }
    return Results(setup.held_out_keys, outputs, data.classes, history, details).save(folder)
