"""One turn of the loop: group the unlabelled clips, apply the names given so far, and save the model."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path

import numpy as np

from ncd.evaluation.results import MODEL_FILE, Results
from ncd.open_set.oracle import Oracle
from ncd.open_set.params import RejectionParams
from ncd.open_world.findings import findings
from ncd.open_world.found import FINDINGS_FILE
from ncd.open_world.grouping import Grouping
from ncd.open_world.naming import Naming
from ncd.open_world.params import GroupingParams, OpenWorldParams
from ncd.open_world.recogniser import Model
from ncd.pipeline.documents import write_document
from ncd.training.calibration import calibration_folds
from ncd.training.data import UNLABELLED, TrainingSet, encode, rows_of
from ncd.training.method import Settings, new_method
from ncd.training.saved import save_method
from ncd.training.setup import Setup


def run_open_world(
    setup: Setup, answers: Mapping[str, str], truth: Mapping[str, str], settings: Settings, folder: Path
) -> None:
    """`answers` are the user's labels by key. While there are none, an oracle names any hidden classes from `truth`."""
    params = OpenWorldParams.model_validate(settings["open_world"])
    inputs = setup.data.inputs
    loses_label = np.isin(setup.data.rows, rows_of(inputs, setup.mixed_pool))
    data = setup.data.relabelled(np.where(loses_label, UNLABELLED, setup.data.labels))
    model = new_method(Model, data, 0, settings)
    fold_count = RejectionParams.model_validate(settings["rejection"]).calibration_folds
    # Training a backbone once for each fold would take too long, so it goes without one of them.
    unseen = [] if model.encoder.is_frozen else calibration_folds(data, fold_count)[:1]
    history = model.train_encoder(data[~unseen[0]] if unseen else data)
    vectors = encode(model.encoder, data)
    grouping = Grouping(
        vectors, data, GroupingParams(**settings["grouping"]), params.new_classes, model.train_params.seed
    )
    if params.new_classes not in (None, grouping.group_count):
        print(f"open_world.new_classes is {params.new_classes}, but the clips allow only {grouping.group_count} groups")

    keys = [inputs.keys[row] for row in data.rows]
    given = {position: answers[key] for position, key in enumerate(keys) if key in answers}
    naming = as_the_user_left_it = Naming(grouping, data.classes, given)
    oracle = Oracle(truth, inputs.keys)
    if setup.hidden_class_count and not given:
        naming = name_by_oracle(grouping, data, oracle, params.oracle_labels_per_class)
    components = naming.components[grouping.takes.of_clip]
    folds = unseen or calibration_folds(data.relabelled(components), fold_count)
    model.learn(data, vectors, naming, components, folds)
    save_method(folder / MODEL_FILE, model, setup.space)

    found = findings(as_the_user_left_it, grouping, data, vectors, params.suggestions)
    write_document(folder / FINDINGS_FILE, **asdict(found))
    details = {
        "final_classes": model.classes,
        "classes_found": grouping.group_count,
        "groups_unnamed": sum(name is None for number, name in enumerate(naming.names) if number in naming.components),
        "labels": len(given) + len(oracle.answers),
        "new_class_count": setup.hidden_class_count,
        "cross_validated_accuracy": model.labelled_accuracy(data, vectors, folds),
    }
    Results(setup.held_out_keys, model.predict(inputs, setup.held_out), data.classes, history, details).save(folder)


def name_by_oracle(grouping: Grouping, data: TrainingSet, oracle: Oracle, labels_per_class: float) -> Naming:
    """Do as a person would: name each group by one clip, then follow the suggestions while they are worth it."""
    answers: dict[int, str] = {}
    asked: set[int] = set()
    while True:
        naming = Naming(grouping, data.classes, answers)
        takes = [take for take in naming.questions() if take not in asked]
        # The budget follows the new classes named so far, since their true number is hidden.
        budget = labels_per_class * len(set(answers.values()) - set(data.classes))
        if not takes or (naming.names[naming.components[takes[0]]] is not None and len(answers) + 1 > budget):
            return naming
        asked.add(takes[0])
        position = int(np.argmax(grouping.takes.of_clip == takes[0]))
        if (name := oracle.ask(int(data.rows[position]))) is not None:
            answers[position] = name
