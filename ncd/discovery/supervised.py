"""The baseline that trains on the labelled clips alone, and clusters the rest afterwards."""

from ncd.discovery.network import ClusteredEmbedding
from ncd.training.data import TrainingSet
from ncd.training.loop import History, train


class Model(ClusteredEmbedding):
    def fit(self, data: TrainingSet) -> History:
        history = train(
            self, lambda _, generator: self.supervised_step(data, generator), self.train_params, len(data), self.name
        )
        self.cluster(data)
        return history
