"""Our detector: far from every known class, or nearer to a new group in the unlabelled footage than to any.

The first test is the cosine to the nearest class mean. The second can only add suspicion, so an action that
the unlabelled footage lacks is judged by the first alone.
"""

import torch

from ncd.open_set.detector import Outputs
from ncd.open_set.means import MeansDetector
from ncd.open_set.params import MarginParams
from ncd.open_world.grouping import Grouping
from ncd.open_world.params import GroupingParams
from ncd.training.data import Encoder, TrainingSet
from ncd.training.method import Settings
from ncd.training.statistics import unit_means


class Model(MeansDetector):
    matches_views = True
    components: torch.Tensor  # the means of the classes with the unlabelled clips that join them, then of the groups

    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.params = MarginParams.model_validate(settings["margin"])
        self.register_buffer("components", torch.zeros(0, encoder.width))

    def remember(self, data: TrainingSet) -> None:
        """`means` rests on labels alone, so a new action that the grouping takes for a class cannot drag it along."""
        super().remember(data)
        self.components = self.means
        if self.params.use_unlabelled:
            vectors = self.encoded(data)
            params = GroupingParams.model_validate(self.settings["grouping"])
            grouping = Grouping(vectors, data, params, None, self.train_params.seed)
            components = torch.as_tensor(grouping.components[grouping.takes.of_clip], device=vectors.device)
            self.components = unit_means(vectors, components, len(data.classes) + grouping.group_count)

    def judge(self, features: torch.Tensor) -> Outputs:
        cosines = features @ self.components.T
        known, classes = cosines[:, : len(self.classes)].max(dim=1)
        lead_of_new_group = cosines.amax(dim=1) - known
        return {"class": classes, "score": lead_of_new_group - (features @ self.means.T).amax(dim=1)}
