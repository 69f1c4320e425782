"""NEV-NCD (arXiv 2304.07354): negative learning, entropy and variance regularisation, trained in one stage."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from ncd.discovery import losses
from ncd.discovery.network import Batch, JointNetwork
from ncd.discovery.params import LossParams, NevNcdParams, ViewsParams
from ncd.discovery.views import OtherViews, ViewAdversary
from ncd.training.clustering import closeness, kmeans_centres
from ncd.training.data import UNLABELLED, TrainingSet, encode
from ncd.training.loop import History, train


class Model(JointNetwork):
    def fit(self, data: TrainingSet) -> History:
        params = NevNcdParams.model_validate(self.settings["nev_ncd"])
        loss = LossParams.model_validate(self.settings["loss"])
        views = ViewsParams.model_validate(self.settings["views"])
        other_views = OtherViews(data)
        view_count = int(data.views.max()) + 1
        adversary = ViewAdversary(self.network_params.embedding_width, view_count).to(data.inputs.device)
        # A backbone still in training has no clusters yet worth starting from.
        start_epochs = params.cluster_start_epochs if self.encoder.is_frozen else 0
        clusters = self._first_clusters(data) if start_epochs else None

        def step(epoch: int, generator: np.random.Generator) -> dict[str, torch.Tensor]:
            positions = self.draw(data, generator)
            partners = data[other_views.partners(positions, generator)] if views.cross_view_positives else None
            batch = self.run(data[positions], generator, partners)
            terms = self._losses(batch, loss, generator)
            weights = losses.loss_weights(loss, epoch)
            if clusters is not None:
                targets = clusters[positions[batch.labelled_count :]].repeat(2)
                terms["start"] = functional.cross_entropy(batch.unlabelled_logits[:, len(self.classes) :], targets)
                weights["start"] = float(epoch < start_epochs) * weights["ce"]
            if views.lambda_adversary:
                seen_from = np.stack([batch.clips.views, (partners or batch.clips).views])
                count = batch.labelled_count
                terms["discriminator"], terms["adversary"] = adversary(
                    batch.embeddings[:, :count].flatten(0, 1),
                    torch.as_tensor(seen_from[:, :count].ravel(), device=data.inputs.device),
                )
                weights |= {"discriminator": 1.0, "adversary": views.lambda_adversary}
            return terms | {"total": torch.stack([weights[name] * term for name, term in terms.items()]).sum()}

        trained = nn.ModuleDict({**dict(self.named_children()), "adversary": adversary})
        return train(trained, step, self.train_params, len(data), self.name)

    def _losses(self, batch: Batch, params: LossParams, generator: np.random.Generator) -> dict[str, torch.Tensor]:
        known_count = len(self.classes)
        logits = batch.unlabelled_logits
        outputs = logits if params.variance_of == "logits" else logits.softmax(dim=1)
        return {
            "ce": functional.cross_entropy(batch.labelled_logits, batch.targets),
            "cl": contrastive_loss(batch, params, generator),
            "nl": losses.negative_learning(logits, known_count),
            "h": losses.entropy(logits if params.entropy_over == "all" else logits[:, known_count:]),
            "var": losses.variance(outputs[:, known_count:], params.sharpening),
            "mse": losses.consistency(*batch.embeddings[:, batch.labelled_count :]),
        }

    def _first_clusters(self, data: TrainingSet) -> torch.Tensor:
        """A novel output for each clip to start at. Left to chance, the losses lock in the first grouping."""
        features = encode(self.encoder, data)
        unlabelled = features[data.labels == UNLABELLED]
        return closeness(features, kmeans_centres(unlabelled, self.novel_count, self.train_params.seed)).argmax(1)


def contrastive_loss(batch: Batch, params: LossParams, generator: np.random.Generator) -> torch.Tensor:
    """Eq. 5 for the labelled clips plus eq. 6 for the unlabelled ones; queries are copy 0 and keys copy 1."""
    labels = batch.clips.labels
    same_label = labels[:, None] == labels
    positive = (same_label & (labels != UNLABELLED)) | np.eye(len(labels), dtype=bool)
    # Two unlabelled clips may show one class, so they are never each other's negatives.
    negative = ~same_label
    if params.negatives is not None:
        draws = np.where(negative, generator.random(negative.shape), np.inf)
        negative &= draws.argsort(axis=1).argsort(axis=1) < params.negatives
    queries, keys = batch.embeddings
    positives, negatives = (torch.as_tensor(mask, device=keys.device) for mask in (positive, negative))
    category, instance = (
        losses.contrast(queries[part], keys, positives[part], negatives[part], params.temperature)
        for part in (slice(batch.labelled_count), slice(batch.labelled_count, None))
    )
    return category + instance
