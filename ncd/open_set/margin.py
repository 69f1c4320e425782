"""Our detector: far from every known class, or nearer to a new group in the unlabelled footage than to any.

The first test is the cosine to the nearest class mean. The second can only add suspicion, so an action that
the unlabelled footage lacks is judged by the first alone.
"""

import torch
from torch.nn import functional

from ncd.open_set.detector import Outputs
from ncd.open_set.means import MeansDetector
from ncd.open_set.params import MarginParams
from ncd.open_world.grouping import Grouping
from ncd.open_world.params import GroupingParams
from ncd.training.data import Encoder, TrainingSet
from ncd.training.method import Settings
from ncd.training.statistics import unit_means


class Model(MeansDetector):
    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.params = MarginParams.model_validate(settings["margin"])

    @staticmethod
    def view_whitening(settings: Settings) -> float:
        return float(settings["features"]["whitening"])

    def remember(self, data: TrainingSet) -> None:
        """`means` holds the classes, with the unlabelled clips that join them, and then the new groups."""
        if not self.params.use_unlabelled:
            data = data.labelled
        vectors = self.encoded(data)
        params = GroupingParams.model_validate(self.settings["grouping"])
        grouping = Grouping(vectors, data, params, None, self.train_params.seed)
        components = torch.as_tensor(grouping.components[grouping.takes.of_clip], device=vectors.device)
        self.means = unit_means(vectors, components, len(data.classes) + grouping.group_count)

    def judge(self, features: torch.Tensor) -> Outputs:
        cosines = features @ self.means.T
        known, classes = cosines[:, : len(self.classes)].max(dim=1)
        return {"class": classes, "score": functional.relu(cosines.amax(dim=1) - known) - known}
