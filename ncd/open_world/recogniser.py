"""The classifier of the open-world model: every class, known or newly named, and `unknown` for the rest."""

import numpy as np
import torch
from torch.nn import functional

from ncd.open_set.params import RejectionParams
from ncd.open_world.naming import Naming
from ncd.open_world.params import IGNORED
from ncd.training.calibration import upper_quantile
from ncd.training.data import UNLABELLED, Encoder, TrainingSet, encode
from ncd.training.method import Method, Settings
from ncd.training.ridge import KernelRidge
from ncd.training.statistics import unit_means

SCALES = torch.logspace(0, 1.5, 16)
SCORE_QUANTILES = 101


class Model(Method):
    """Its outputs are `class`, `rejected`, `confidence` (in the verdict), `probabilities` and `score`.

    The last of the probabilities, after those of the classes, is for the groups that have no name.
    """

    matches_views = True
    means: torch.Tensor
    allowances: torch.Tensor  # how much further from each mean a clip may lie than from a known class's
    scale: torch.Tensor
    threshold: torch.Tensor
    usual_scores: torch.Tensor

    def __init__(self, encoder: Encoder, classes: list[str], novel_count: int, settings: Settings) -> None:
        super().__init__(encoder, classes, novel_count, settings)
        self.classifier = KernelRidge(encoder.width)
        self.register_buffer("means", torch.zeros(0, encoder.width))
        self.register_buffer("allowances", torch.zeros(0))
        self.register_buffer("scale", SCALES[len(SCALES) // 2].clone())
        self.register_buffer("threshold", torch.zeros(()))
        self.register_buffer("usual_scores", torch.zeros(SCORE_QUANTILES))

    def learn(
        self, data: TrainingSet, vectors: torch.Tensor, naming: Naming, components: np.ndarray, folds: list[np.ndarray]
    ) -> None:
        """Fit to each clip's component, and calibrate on the `folds`, whose clips a trained backbone has not seen."""
        self.classes = list(dict.fromkeys(name for name in naming.names if name not in (None, IGNORED)))
        outputs = [self.classes.index(n) if n in self.classes else len(self.classes) for n in naming.names]
        labels = torch.tensor(outputs, device=vectors.device)[components]
        numbers = torch.as_tensor(components, device=vectors.device)
        logits, scores = [], []
        for fold in folds:
            seen = self._without(fold, data, vectors)
            self._fit(seen[~fold], labels[~fold], numbers[~fold])
            logits.append(self.classifier(seen[fold]))
            scores.append(self._score(seen[fold]))
        self._fit(vectors, labels, numbers)
        if folds:
            positions = np.concatenate([np.flatnonzero(fold) for fold in folds])
            errors = [functional.cross_entropy(scale * torch.cat(logits), labels[positions]) for scale in SCALES]
            self.scale.fill_(SCALES[torch.stack(errors).argmin()])
            is_new = numbers[positions] >= len(data.classes)
            self._calibrate(
                torch.cat(logits), torch.cat(scores), data.targets[positions] >= 0, is_new, len(data.classes)
            )

    def labelled_accuracy(self, data: TrainingSet, vectors: torch.Tensor, folds: list[np.ndarray]) -> float | None:
        """Cross-validated on the dataset's own labels alone, since each of them has shaped the groups."""
        labelled, right = data.labels != UNLABELLED, []
        for fold in folds:
            judged = fold & labelled & np.isin(data.labels, data.labels[~fold])
            if judged.any():
                seen, teaching = self._without(fold, data, vectors), labelled & ~fold
                ridge = KernelRidge(self.encoder.width).fit(seen[teaching], data.targets[teaching], len(data.classes))
                right.append(ridge(seen[judged]).argmax(dim=1) == data.targets[judged])
        return float(torch.cat(right).float().mean()) if right and len(data.classes) > 1 else None

    def _without(self, fold: np.ndarray, data: TrainingSet, vectors: torch.Tensor) -> torch.Tensor:
        """Every clip under an encoder fitted without the fold, as it draws together the clips that it has seen."""
        if not self.encoder.is_frozen:
            return vectors
        return encode(data.inputs.new_encoder(data[~fold], self.view_whitening(self.settings)), data)

    def _calibrate(
        self, logits: torch.Tensor, scores: torch.Tensor, given: torch.Tensor, is_new: torch.Tensor, known_count: int
    ) -> None:
        """From left-out clips, of which some were `given` their label and some belong to new groups."""
        share = RejectionParams.model_validate(self.settings["rejection"]).false_reject_share
        self.threshold, usual = upper_quantile(scores, share), scores
        # Unlabelled clips got their class for being near it, so labelled ones are the fairer sample if they suffice.
        if given.sum() * share >= 2:
            # Those that an unnamed group claims are rejected whatever the threshold, and use up part of the share.
            claimed = float((logits[given].argmax(dim=1) == len(self.classes)).float().mean())
            self.threshold, usual = upper_quantile(scores[given], max(share - claimed, 0)), scores[given]
            # The whitening was learned from the known classes, and leaves new ones wider.
            if is_new.any():
                self.allowances[known_count:] = (upper_quantile(scores[is_new], share) - self.threshold).clamp(min=0)
        self.usual_scores = usual.quantile(torch.linspace(0, 1, SCORE_QUANTILES, device=usual.device))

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
        self.allowances = self.means.new_zeros(len(self.means))

    def _score(self, vectors: torch.Tensor) -> torch.Tensor:
        return -(vectors @ self.means.T + self.allowances).amax(dim=1)
