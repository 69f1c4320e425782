"""The loop that joins both papers: cluster what is unknown, have it named, and recognise it from then on."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Self

import numpy as np
import torch
from sklearn.utils.validation import check_is_fitted
from torch.nn import functional

from ncd.core.settings import setting
from ncd.datasets.answers import Answers
from ncd.datasets.names import IGNORED, ClassNames
from ncd.errors import InputError
from ncd.features.table import Features
from ncd.methods.arguments import as_label
from ncd.methods.base import Outputs, Samples, reproducibly
from ncd.methods.calibration import CalibratedMethod, calibration_folds, upper_quantile
from ncd.methods.open_world.clustering import Clustering, ClusteringSettings
from ncd.methods.open_world.naming import LEFT_OUT, Naming
from ncd.methods.open_world.questions import ask_oracle, questions
from ncd.methods.open_world.sorting import one_thread
from ncd.methods.oracle import Oracle
from ncd.methods.ridge import KernelRidge
from ncd.training.clips import ClipInputs
from ncd.training.data import UNLABELLED, Label, TrainingSet, encode
from ncd.training.statistics import unit_means

SCALES = torch.logspace(0, 1.5, 16)
SCORE_QUANTILES = 101
# The odds of lying inside fall by a factor of e with each such step in the logarithm of the distance, or a larger one.
MIN_ODDS_STEP = 0.1
# Far above rounding, so that a class of identical clips still accepts them.
MIN_DISTANCE = 1e-4


class OpenWorld(CalibratedMethod, ClusteringSettings):
    """Sorts unlabelled samples into the known classes and new clusters, and learns the names that those are given.

    What is most like a cluster with no name is `unknown`, and so is what is unlike all the training samples. Among
    the `outputs` are `confidence` and `probabilities`, the last of which is for the clusters with no name. In
    `calibrated` the last also takes in what is unlike all the samples, and `confidence` is the label's entry there.
    A model of one class and no cluster gives there the probability that a sample lies outside the class.

    Args:
        n_novel: The number of new clusters. None estimates it.

    Attributes:
        clusters_: The new clusters, largest first.
        recognised_: For each known class, the unlabelled rows that were put in it, most typical first.
        suggestions_: The rows most worth labelling next, best first.
        embedding_: The vector of each training row.
        sorting_: The clusters before any answer. `Naming` turns it and some answers into what this model learns.
    """

    n_novel: int | None = setting(None, "open_world.new_classes", ge=0)
    n_suggestions: int = setting(12, "open_world.suggestions", ge=0)
    oracle_labels_per_class: float = setting(2.0, "open_world", ge=0)

    def name_clusters(self, names: Mapping[int, Label]) -> Self:
        """Learn names for clusters, by their place in `clusters_`. One name for two clusters merges them."""
        self._check_training_rows()
        answers: dict[int, Label] = {}
        for number, name in names.items():
            if number not in range(len(self.clusters_)):
                raise InputError(f"there is no cluster {number!r}; clusters_ has {len(self.clusters_)}")
            if isinstance(name, str) and as_label(name) is None:
                raise InputError(
                    f"{name!r} cannot name a class; write a name, or {IGNORED} to leave the cluster unknown"
                )
            cluster = self.clusters_[number]
            # Rows that carry its old name would outvote the new one.
            renamed = [
                row for row in cluster.rows.tolist() if self._answers.labels.get(row, UNLABELLED) == cluster.name
            ]
            answers |= dict.fromkeys([int(cluster.rows[0]), *renamed], name)
        return self.label(answers)

    def label(self, answers: Mapping[int, Label]) -> Self:
        """Learn labels for rows that `fit` had none for. One on a typical row names its whole cluster.

        The label "(ignore)" keeps a cluster `unknown`, and -1 takes an earlier label back.
        """
        self._check_training_rows()
        for row in answers:
            if row not in range(len(self._data)) or self._data.labels[row] != UNLABELLED:
                raise InputError(f"row {row!r} is not one of the unlabelled rows that `fit` was given")
        kept = {row: name for row, name in self._answers.labels.items() if row not in answers}
        spellings = ClassNames(name for name in (*self._data.classes, *kept.values()) if isinstance(name, str))
        for row, typed in answers.items():
            if (name := as_label(typed)) is not None:
                kept[int(row)] = spellings.meaning(name) if isinstance(name, str) else name
        return self.answer(replace(self._answers, labels=kept))

    def answer(self, answers: Answers[int]) -> Self:
        """Learn these answers, by row, in place of all earlier ones."""
        self._check_training_rows()
        for row in (*answers.labels, *answers.clips, *answers.clusters):
            if row not in range(len(self._data)):
                raise InputError(f"row {row!r} is not one of the rows that `fit` was given")
        self._learn_answers(answers)
        return self

    def ask(self, oracle: Oracle) -> Self:
        """Let an oracle play the user's part, at `oracle_labels_per_class` questions for each class that it names."""
        self._check_training_rows()
        with one_thread():
            return self.answer(ask_oracle(self.sorting_, oracle, self.oracle_labels_per_class))

    def score_unknown(self, X: Samples) -> np.ndarray:
        """Above 0 for rows that are rejected: for lying past the threshold, or in a cluster with no name."""
        outputs = self.outputs(X)
        named, unnamed = np.split(outputs["probabilities"], [-1], axis=1)
        return np.maximum(outputs["score"] - float(self.threshold), unnamed[:, 0] - named.max(axis=1, initial=0))

    def cross_validate(self) -> float | None:
        """Accuracy on the rows that `fit` had labels for, each fold of groups left out in turn. None if too few.

        Later labels are not scored, since each of them has shaped the clusters.
        """
        judged = (left_out := self.left_out_classes()) != UNLABELLED
        return float((left_out == self._data.labels)[judged].mean()) if judged.any() else None

    def left_out_classes(self) -> np.ndarray:
        """What `cross_validate` takes each row for, as a place among the known classes. -1 where it is not scored."""
        self._check_training_rows()
        data = self._data
        if self._left_out is None:
            labelled, left_out = data.labels != UNLABELLED, np.full(len(data), UNLABELLED)
            with reproducibly():
                for fold in self._folds if len(data.classes) > 1 else ():
                    judged = fold & labelled & np.isin(data.labels, data.labels[~fold])
                    if judged.any():
                        seen, taught = self._vectors_without(fold), labelled & ~fold
                        ridge = KernelRidge(self.encoder.width)
                        ridge.fit(seen[taught], data.targets[taught], len(data.classes))
                        left_out[judged] = ridge(seen[judged]).argmax(dim=1).cpu().numpy()
            self._left_out: np.ndarray | None = left_out
        return self._left_out

    def build(self) -> None:
        self.classifier = KernelRidge(self.encoder.width)
        self.means = torch.zeros(0, self.encoder.width)
        # How much further from each mean a clip may lie than from a known class's.
        self.allowances = torch.zeros(0)
        self.scale = SCALES[len(SCALES) // 2].clone()
        self.threshold = torch.zeros(())
        self.usual_scores = torch.zeros(SCORE_QUANTILES)

    def _train(self, data: TrainingSet) -> None:
        self._unseen = self._unseen_fold(data)
        self._train_encoder(data[~self._unseen])
        self._data, vectors = data, self.encode(data)
        self.embedding_ = vectors.cpu().numpy()
        with one_thread():
            self.sorting_ = Clustering(vectors, data, self, self.n_novel, self.random_state).sorting()
        self.novel_count = self.sorting_.cluster_count
        self._learn_answers(Answers())

    def _fit(self, samples: Features | ClipInputs, data: TrainingSet) -> None:
        super()._fit(samples, data)
        if isinstance(samples, Features) and self.space and self._has_one_class and len(data.labelled) < len(data):
            # Only now is it known that the unlabelled rows are of that class too.
            self.space.fit(samples.values, one_class=True)
            self._data = replace(data, inputs=self._inputs(samples))
            self.encoder = self._data.inputs.new_encoder(self._data, self.between_views)
            self.embedding_ = self.encode(self._data).numpy()
            self._learn_answers(Answers())

    @property
    def _has_one_class(self) -> bool:
        return len(self.means) == len(self.classes) == 1

    def _check_training_rows(self) -> None:
        check_is_fitted(self)
        if not hasattr(self, "_data"):
            raise InputError("a saved model does not hold its training rows; `fit` it again to name or score them")

    @property
    def _vectors(self) -> torch.Tensor:
        return torch.as_tensor(self.embedding_, device=self._data.inputs.device)

    def _learn_answers(self, answers: Answers[int]) -> None:
        with one_thread():
            naming = Naming(self.sorting_, answers)
            self.recognised_, self.clusters_ = naming.describe()
            self.suggestions_ = np.array(questions(naming)[: self.n_suggestions], int)
        self._answers, kept = answers, naming.components != LEFT_OUT
        self._left_out = None
        self._folds: list[np.ndarray] = [self._unseen & kept]
        if not self._folds[0].any():
            folds = calibration_folds(self._data.relabelled(naming.components)[kept], self.calibration_folds)
            self._folds = [np.isin(np.arange(len(kept)), np.flatnonzero(kept)[fold]) for fold in folds]
        with reproducibly():
            self._learn_components(naming, kept)

    def _learn_components(self, naming: Naming, kept: np.ndarray) -> None:
        """Fit to the component of each clip that is `kept`, and calibrate on the folds."""
        data, vectors, folds, components = self._data, self._vectors, self._folds, naming.components
        self.classes = naming.classes
        outputs = [self.classes.index(n) if n in self.classes else len(self.classes) for n in naming.names]
        labels = torch.tensor(outputs, device=vectors.device)[components]
        numbers = torch.as_tensor(components, device=vectors.device)
        logits, scores = [], []
        for fold in folds:
            seen = self._vectors_without(fold)
            self._fit_classifier(seen[kept & ~fold], labels[kept & ~fold], numbers[kept & ~fold])
            logits.append(self.classifier(seen[fold]))
            scores.append(self._score(seen[fold]))
        self._fit_classifier(vectors[kept], labels[kept], numbers[kept])
        if folds:
            positions = np.concatenate([np.flatnonzero(fold) for fold in folds])
            errors = [functional.cross_entropy(scale * torch.cat(logits), labels[positions]) for scale in SCALES]
            self.scale.fill_(SCALES[torch.stack(errors).argmin()])
            is_new = numbers[positions] >= len(data.classes)
            self._calibrate(
                torch.cat(logits), torch.cat(scores), data.targets[positions] >= 0, is_new, len(data.classes)
            )
        self._buffers.pop("odds_step", None)
        if self._has_one_class:
            self._calibrate_one_class(torch.cat(scores) if folds else self._scores_of_framings())

    @torch.no_grad()
    def _scores_of_framings(self) -> torch.Tensor:
        """All that a single performance tells of how far its class spreads."""
        framings = self._data.inputs.augmented(self._data.rows, np.random.default_rng(self.random_state), copies=2)
        return self._score(torch.cat([self._vectors, self.encoder.eval()(framings)]))

    def _calibrate_one_class(self, scores: torch.Tensor) -> None:
        """With no other class to be weighed against, its probability comes from the distance to its mean."""
        self.threshold = upper_quantile(scores, self.false_reject_share).clamp(min=2 * MIN_DISTANCE - 1)
        self.odds_step = _odds_step(scores)

    def _vectors_without(self, fold: np.ndarray) -> torch.Tensor:
        """Every clip under a whitening that was fitted without the fold, since it draws the clips it saw together."""
        if not self.encoder.is_frozen:
            return self._vectors
        return encode(self._data.inputs.new_encoder(self._data[~fold], self.between_views), self._data)

    def _calibrate(
        self, logits: torch.Tensor, scores: torch.Tensor, given: torch.Tensor, is_new: torch.Tensor, known_count: int
    ) -> None:
        """From left-out clips, of which some were `given` their label and some belong to new clusters."""
        share = self.false_reject_share
        self.threshold, usual = upper_quantile(scores, share), scores
        # Unlabelled clips were put in the nearest class, so their scores are too low. Use labelled ones if enough.
        if given.sum() * share >= 2:
            # Those that an unnamed cluster claims are rejected whatever the threshold, and use up part of the share.
            claimed = float((logits[given].argmax(dim=1) == len(self.classes)).float().mean())
            self.threshold, usual = upper_quantile(scores[given], max(share - claimed, 0)), scores[given]
            # The whitening was learned from the known classes, and leaves new ones wider.
            if is_new.any():
                self.allowances[known_count:] = (upper_quantile(scores[is_new], share) - self.threshold).clamp(min=0)
        self.usual_scores = usual.quantile(torch.linspace(0, 1, SCORE_QUANTILES, device=usual.device))

    def judge(self, vectors: torch.Tensor) -> Outputs:
        probabilities = (self.scale * self.classifier(vectors)).softmax(dim=1)
        score = self._score(vectors)
        if hasattr(self, "odds_step"):
            return self._judge_one_class(score)
        best, best_class = functional.pad(probabilities[:, :-1], (0, 1)).max(dim=1)
        unnamed = probabilities[:, -1]
        rejected = (score > self.threshold) | (unnamed > best)
        inside = 1 - self._outside(score)
        calibrated = functional.pad(inside[:, None] * probabilities[:, :-1], (0, 1))
        calibrated[:, -1] = 1 - calibrated.sum(dim=1)
        return {
            "class": best_class,
            "rejected": rejected,
            "confidence": torch.where(rejected, calibrated[:, -1], inside * best),
            "probabilities": probabilities,
            "calibrated": calibrated,
            "score": score,
        }

    def _outside(self, score: torch.Tensor) -> torch.Tensor:
        """The probability that a sample is in no class and no cluster, which is a half at the threshold."""
        step = self.odds_step if hasattr(self, "odds_step") else _odds_step(self.usual_scores)
        return ((_log_distance(score) - _log_distance(self.threshold)) / step).sigmoid()

    def _judge_one_class(self, score: torch.Tensor) -> Outputs:
        outside = self._outside(score)
        probabilities = torch.stack([1 - outside, outside], dim=1)
        return {
            "class": torch.zeros_like(score, dtype=torch.long),
            "rejected": score > self.threshold,
            "confidence": torch.maximum(outside, 1 - outside),
            "probabilities": probabilities,
            "calibrated": probabilities,
            "score": score,
        }

    def _fit_classifier(self, vectors: torch.Tensor, labels: torch.Tensor, components: torch.Tensor) -> None:
        self.classifier.fit(vectors, labels, len(self.classes) + 1)
        self.means = unit_means(vectors, components, int(components.max()) + 1)
        self.allowances = self.means.new_zeros(len(self.means))

    def _score(self, vectors: torch.Tensor) -> torch.Tensor:
        return -(vectors @ self.means.T + self.allowances).amax(dim=1)


def _odds_step(scores: torch.Tensor) -> torch.Tensor:
    return (_log_distance(scores).std(correction=0) / 2).clamp(min=MIN_ODDS_STEP)


def _log_distance(scores: torch.Tensor) -> torch.Tensor:
    return (1 + scores).clamp(min=MIN_DISTANCE).log()
