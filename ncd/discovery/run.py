"""Training one discovery method and saving its model and predictions."""

from pathlib import Path

from ncd.errors import NcdError
from ncd.evaluation.results import MODEL_FILE, Results, skip
from ncd.training.method import Settings, method_class, new_method
from ncd.training.saved import save_method
from ncd.training.setup import Setup


def run_discovery(name: str, setup: Setup, clusters: int | None, settings: Settings, folder: Path) -> None:
    data = setup.data
    if not (len(data.labelled) and len(data.unlabelled)):
        return skip(folder, "it needs both labelled and unlabelled training clips")
    novel_count = clusters or setup.hidden_class_count
    if not novel_count:
        return skip(folder, "it needs the number of new classes, from split.novel or discovery.clusters")
    if novel_count > len(data.unlabelled):
        raise NcdError(f"{len(data.unlabelled)} unlabelled clips cannot form {novel_count} clusters")
    method = new_method(method_class("ncd.discovery", name), data, novel_count, settings)
    history = method.fit(data)
    save_method(folder / MODEL_FILE, method, setup.space)
    return Results(setup.held_out_keys, method.predict(data.inputs, setup.held_out), data.classes, history).save(folder)
