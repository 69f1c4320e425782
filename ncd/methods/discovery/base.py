"""What every discovery method shares: one output for each known class, and then for each novel one."""

from itertools import count, islice

import numpy as np
import torch

from ncd.core.settings import setting
from ncd.errors import InputError
from ncd.methods.arguments import label_array
from ncd.methods.base import Method, Outputs
from ncd.methods.open_world.clustering import Clustering, ClusteringSettings
from ncd.training.data import TrainingSet, encode


class Discovery(Method):
    """Tells apart the known classes and `n_novel` others, to which all the unlabelled samples belong.

    `judge` gives `logits` `[clips, len(self.classes) + self.novel_count]`. `predict` numbers the novel classes on
    from the largest label, or calls them "cluster 0" and so on where the labels are names.

    Args:
        n_novel: The number of novel classes. None estimates it, as `OpenWorld` does.
    """

    n_novel: int | None = setting(None, "discovery.clusters", ge=1)

    @property
    def classes_(self) -> np.ndarray:
        if numbers := [label for label in self.classes if isinstance(label, int)]:
            return label_array([*self.classes, *islice(count(max(*numbers, -1) + 1), self.novel_count)])
        names = (name for number in count() if (name := f"cluster {number}") not in self.classes)
        return label_array([*self.classes, *islice(names, self.novel_count)])

    def decide(self, features: torch.Tensor) -> Outputs:
        outputs = self._judged_as(features, "logits")
        known, novel = outputs["logits"].split([len(self.classes), self.novel_count], dim=1)
        return outputs | {"class": outputs["logits"].argmax(dim=1), "score": novel.amax(dim=1) - known.amax(dim=1)}

    def _prepare(self, data: TrainingSet) -> None:
        if not (len(data.labelled) and len(data.unlabelled)):
            raise InputError(f"{type(self).__name__} needs both labelled rows and unlabelled ones, whose y is -1")
        self.novel_count = int(self.n_novel or self._estimated_count(data))
        if self.novel_count > len(data.unlabelled):
            raise InputError(f"{len(data.unlabelled)} unlabelled clips cannot form {self.novel_count} clusters")

    def _estimated_count(self, data: TrainingSet) -> int:
        vectors = encode(data.inputs.new_encoder(data, self.between_views), data)
        return max(Clustering(vectors, data, ClusteringSettings(), None, self.random_state).cluster_count, 1)
