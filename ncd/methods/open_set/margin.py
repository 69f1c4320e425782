"""Our detector: far from every known class, or nearer to a new cluster in the unlabelled footage than to any."""

import torch

from ncd.core.settings import setting
from ncd.methods.base import Outputs
from ncd.methods.open_set.baselines import ClassMean
from ncd.methods.open_world.clustering import Clustering, ClusteringSettings
from ncd.training.data import TrainingSet
from ncd.training.statistics import unit_means


class Margin(ClassMean, ClusteringSettings):
    """The score is minus the cosine to the nearest class mean, plus the lead of a new cluster if one is nearer.

    The clusters can only add to it, so an action that the unlabelled footage lacks is judged by the cosine alone.
    """

    use_unlabelled: bool = setting(True, "margin")

    def learn(self, data: TrainingSet) -> None:
        # `means` uses labelled clips only, so a new action that is merged into a class cannot shift that class.
        super().learn(data)
        # The means of the classes with the unlabelled clips that join them, and then of the new clusters.
        self.components = self.means
        if self.use_unlabelled:
            vectors = self.encode(data)
            clustering = Clustering(vectors, data, self, None, self.random_state)
            components = torch.as_tensor(clustering.components[clustering.performances.of_clip], device=vectors.device)
            self.components = unit_means(vectors, components, len(data.classes) + clustering.cluster_count)

    def judge(self, features: torch.Tensor) -> Outputs:
        cosines = features @ self.components.T
        known, classes = cosines[:, : len(self.classes)].max(dim=1)
        lead_of_new_cluster = cosines.amax(dim=1) - known
        return {"class": classes, "score": lead_of_new_cluster - (features @ self.means.T).amax(dim=1)}
