"""NEV-NCD (arXiv 2304.07354): negative learning, entropy and variance regularisation, trained in one stage."""

import numpy as np
import torch

from ncd.discovery import losses
from ncd.discovery.network import Batch, JointNetwork, Losses, total
from ncd.discovery.params import LossParams, ViewsParams
from ncd.discovery.views import OtherViews, ViewAdversary, label_spans_views
from ncd.training.data import TrainingSet
from ncd.training.loop import History
from ncd.training.method import Settings


class Model(JointNetwork):
    @classmethod
    def view_whitening(cls, settings: Settings) -> float:
        return ViewsParams.model_validate(settings["views"]).whitening

    def fit(self, data: TrainingSet) -> History:
        loss = LossParams.model_validate(self.settings["loss"])
        views = ViewsParams.model_validate(self.settings["views"])
        other_views = OtherViews(data)
        in_several_views = label_spans_views(data)
        adversary = ViewAdversary(self.network_params.embedding_width, int(data.views.max()) + 1)

        def step(epoch: int, generator: np.random.Generator) -> tuple[Batch, Losses]:
            positions = self.draw(data, generator)
            partners = other_views.partners(positions, generator) if views.cross_view_positives else None
            batch = self.run(data, positions, generator, partners)
            terms = self._losses(batch, loss, generator)
            if views.lambda_adversary and (judged := np.tile(in_several_views[positions], 2)).any():
                seen_from = data.views[np.concatenate([positions, positions if partners is None else partners])]
                embeddings = batch.embeddings.flatten(0, 1)[judged]
                terms |= adversary(embeddings, torch.as_tensor(seen_from[judged], device=embeddings.device))
            return batch, total(terms, losses.loss_weights(loss, epoch) | {"adversary": views.lambda_adversary})

        return self.discover(data, step, adversary=adversary)

    def _losses(self, batch: Batch, params: LossParams, generator: np.random.Generator) -> Losses:
        known_count = len(self.classes)
        logits = batch.unlabelled_logits
        outputs = logits if params.variance_of == "logits" else logits.softmax(dim=1)
        return {
            "ce": batch.cross_entropy(),
            "cl": losses.category_and_instance_contrast(
                batch.embeddings, batch.clips.labels, params.temperature, params.negatives, generator
            ),
            "nl": losses.negative_learning(logits, known_count),
            "h": losses.entropy(logits if params.entropy_over == "all" else logits[:, known_count:]),
            "var": losses.variance(outputs[:, known_count:], params.sharpening),
            "mse": losses.consistency(*batch.embeddings[:, batch.labelled_count :]),
        }
