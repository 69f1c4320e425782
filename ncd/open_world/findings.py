"""Describing the groups for the person who names them."""

import numpy as np
import torch

from ncd.evaluation.tsne import MAX_MAP_POINTS, embedding_map
from ncd.open_world.found import Findings, Group, KnownClass, Point
from ncd.open_world.grouping import Grouping
from ncd.open_world.naming import Naming
from ncd.training.data import UNLABELLED, TrainingSet
from ncd.training.statistics import unit_means


def findings(
    naming: Naming, grouping: Grouping, data: TrainingSet, vectors: torch.Tensor, suggestions: int
) -> Findings:
    keys = np.array(data.inputs.keys)[data.rows]
    of_clip, known_count = grouping.takes.of_clip, len(data.classes)
    components = naming.components[of_clip]
    vectors = vectors.cpu()
    means = unit_means(vectors, torch.as_tensor(components), len(naming.names))

    def by_typicality(component: int) -> list[str]:
        # By take, as naming judges it, so that labelling the first clips always names the group.
        members = np.flatnonzero((components == component) & (data.labels == UNLABELLED))
        typicality = naming.typicality(naming.components == component)[of_clip[members]]
        return list(keys[members[np.argsort(-typicality, kind="stable")]].tolist())

    def group(component: int) -> Group:
        likeness = means[:known_count] @ means[component]
        nearest = data.classes[int(likeness.argmax())] if known_count else None
        return Group(naming.names[component], by_typicality(component), nearest, max(likeness.tolist(), default=0.0))

    sizes = np.bincount(components, minlength=len(naming.names))
    new = sorted((at for at in range(known_count, len(sizes)) if sizes[at]), key=lambda at: -sizes[at])
    place = {component: at for at, component in enumerate([*range(known_count), *new])}
    # Clips are in the order of their hashes, so the first ones are a fair sample.
    points = embedding_map(vectors[:MAX_MAP_POINTS].numpy()).tolist()
    return Findings(
        [KnownClass(name, int((data.labels == at).sum()), by_typicality(at)) for at, name in enumerate(data.classes)],
        [group(component) for component in new],
        [str(keys[np.argmax(of_clip == take)]) for take in naming.questions()[:suggestions]],
        [
            Point(str(keys[at]), x, y, place[components[at]], bool(data.labels[at] != UNLABELLED))
            for at, (x, y) in enumerate(points)
        ],
    )
