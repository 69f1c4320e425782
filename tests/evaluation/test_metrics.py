from itertools import permutations

import numpy as np
import pytest

from ncd.evaluation.metrics import discovery_metrics, matched_names, open_set_metrics
from ncd.evaluation.results import Results


@pytest.mark.parametrize("seed", range(5))
def test_the_match_is_the_best_of_all_permutations(seed):
    generator = np.random.default_rng(seed)
    truth, clusters = generator.choice(list("abcd"), 30), generator.integers(4, size=30)
    best = max(np.mean(np.array(order)[clusters] == truth) for order in permutations("abcd"))
    assert np.mean(matched_names(truth, clusters) == truth) == best


def test_discovery_metrics_by_hand():
    # Outputs: the known classes a and b, then two novel ones. The last clip has no truth.
    logits = np.array(
        [[9, 0, 0, 0], [0, 1, 2, 0], [0, 0, 0, 3], [5, 0, 0, 1], [0, 0, 4, 0], [0, 0, 0, 4], [1, 0, 0, 0]]
    )
    truth = dict(zip("123456", ["a", "b", "x", "x", "y", "y"], strict=True))
    results = Results(list("1234567"), {"logits": logits, "embedding": logits.astype(float)}, ["a", "b"])
    metrics = discovery_metrics(results, truth)
    assert (metrics["acr"], metrics["acc"], metrics["acc_all"]) == pytest.approx((1 / 2, 3 / 4, 3 / 6))


def test_open_set_metrics_by_hand():
    outputs = {
        "score": np.array([0.1, 0.2, 0.6, 0.5, 0.9]),
        "rejected": np.array([False, False, True, False, True]),
        "class": np.array([0, 1, 0, 0, 1]),
        "final_class": np.array([0, 2, 0, 2, 1]),
    }
    details = {"final_classes": ["a", "b", "x"], "answers": ["x", "a", "x"], "new_class_count": 1}
    truth = dict(zip("12345", ["a", "b", "a", "x", "x"], strict=True))
    assert open_set_metrics(Results(list("12345"), outputs, ["a", "b"], [], details), truth) == pytest.approx(
        {
            "auroc": 5 / 6,
            "f_score": 1 / 2,
            "f_score_rejecting_all": 4 / 7,
            "fpr_at_95_tpr": 1 / 3,
            "oscr": 5 / 6,
            "false_reject_share": 1 / 3,
            "known_accuracy": 2 / 3,
            "unknown_accuracy": 1 / 2,
            "top1": 3 / 5,
            "top1_old": 2 / 3,
            "top1_new": 1 / 2,
            "forgetting": 1 / 3,
            "labels_per_class": 3,
            "unknown_labels_per_class": 2,
        }
    )
