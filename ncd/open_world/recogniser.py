"""The classifier of the open-world model: every class, known or newly named, and `unknown` for the rest."""

import numpy as np
import torch
from torch.nn import functional

from ncd.open_set.params import RejectionParams
from ncd.open_world.naming import Naming
from ncd.open_world.params import IGNORED
from ncd.training.calibration import calibration_folds, upper_quantile
from ncd.training.data import Encoder, TrainingSet, encode
from ncd.training.method import Method, Settings
from ncd.training.ridge import KernelRidge
from ncd.training.statistics import unit_means

SCALES = torch.logspace(0, 1.5, 16)
SCORE_QUANTILES = 101


class Model(Method):
    """Its outputs are `class`, `rejected`, `confidence` (in the verdict), `probabilities` and `score`.

    The last of the probabilities, after those of the classes, is for the groups that have no name.
    """

    means: torch.Tensor
    scale: torch.Tensor
    threshold: torch.Tensor
    usual_scores: torch.Tensor

    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.classifier = KernelRidge(encoder.width)
        self.register_buffer("means", torch.zeros(0, encoder.width))
        self.register_buffer("scale", SCALES[len(SCALES) // 2].clone())
        self.register_buffer("threshold", torch.zeros(()))
        self.register_buffer("usual_scores", torch.zeros(SCORE_QUANTILES))

    @staticmethod
    def view_whitening(settings: Settings) -> float:
        return float(settings["features"]["whitening"])

    def learn(self, data: TrainingSet, vectors: torch.Tensor, naming: Naming, components: np.ndarray) -> float | None:
        """Fit to each clip's component. Return the accuracy on labelled clips of groups left out, if any can be."""
        self.classes = list(dict.fromkeys(name for name in naming.names if name not in (None, IGNORED)))
        outputs = [self.classes.index(n) if n in self.classes else len(self.classes) for n in naming.names]
        labels, numbers = (
            torch.tensor(outputs)[components].to(vectors.device),
            torch.as_tensor(components).to(vectors.device),
        )
        rejection = RejectionParams.model_validate(self.settings["rejection"])
        logits, scores, left_out = [], [], []
        for fold in calibration_folds(data.relabelled(components), rejection.calibration_folds):
            seen = vectors
            if self.encoder.is_frozen:
                # Refitted too, since the encoder draws together the clips that it has seen.
                seen = encode(data.inputs.new_encoder(data[~fold], self.view_whitening(self.settings)), data)
            self._fit(seen[~fold], labels[~fold], numbers[~fold])
            logits.append(self.classifier(seen[fold]))
            scores.append(self._score(seen[fold]))
            left_out.append(np.flatnonzero(fold))
        self._fit(vectors, labels, numbers)
        if not left_out:
            return None
        positions, all_logits, all_scores = np.concatenate(left_out), torch.cat(logits), torch.cat(scores)
        errors = [functional.cross_entropy(scale * all_logits, labels[positions]) for scale in SCALES]
        self.scale.fill_(SCALES[torch.stack(errors).argmin()])
        self.threshold = upper_quantile(all_scores, rejection.false_reject_share)
        self.usual_scores = all_scores.quantile(torch.linspace(0, 1, SCORE_QUANTILES, device=all_scores.device))
        right = (all_logits.argmax(dim=1) == labels[positions])[data.targets[positions] >= 0]
        return float(right.float().mean()) if len(right) else None

    def forward(self, batch: torch.Tensor) -> dict[str, torch.Tensor]:
        vectors = self.encoder(batch)
        probabilities = (self.scale * self.classifier(vectors)).softmax(dim=1)
        score = self._score(vectors)
        best, best_class = functional.pad(probabilities[:, :-1], (0, 1)).max(dim=1)
        unnamed = probabilities[:, -1]
        strange = score > self.threshold
        strangeness = (score[:, None] > self.usual_scores).float().mean(dim=1)
        rejected = strange | (unnamed > best)
        return {
            "class": best_class,
            "rejected": rejected,
            "confidence": torch.where(rejected, torch.maximum(unnamed, strange * strangeness), best),
            "probabilities": probabilities,
            "score": score,
        }

    def _fit(self, vectors: torch.Tensor, labels: torch.Tensor, components: torch.Tensor) -> None:
        self.classifier.fit(vectors, labels, len(self.classes) + 1)
        self.means = unit_means(vectors, components, int(components.max()) + 1)

    def _score(self, vectors: torch.Tensor) -> torch.Tensor:
        return -(vectors @ self.means.T).amax(dim=1)
