"""What `ncd pr` says of two sets of runs."""

import numpy as np
import pytest
from scipy.stats import t

from ncd.evaluation.runs import CRITICAL_T, Run, summarise
from ncd.workflow.pull_request.headlines import Side, compare
from ncd.workflow.pull_request.report import headline_markdown

# The choice of classes moves a figure far more than the changes that are to be seen.
BY_SPLIT = np.linspace(0.4, 0.9, 16)


def side(values, figure="acc", task="discovery", splits="s", hardware="cpu", **others):
    runs = [Run(task, "m", f"{splits}{at}", {figure: value, **others}) for at, value in enumerate(values)]
    return Side({(task, "m"): summarise(runs)}, runs, hardware)


def verdict(before, after):
    return compare(before, after)[0].verdict


def noisy(seed):
    return BY_SPLIT + np.random.default_rng(seed).normal(0, 0.01, 16)


def test_a_headline_is_a_mean_with_its_standard_error_which_one_run_lacks():
    assert side([0.5, 0.7], nmi=0.1).figures["discovery", "m"] == {"acc": 0.6, "acc_se": 0.1, "nmi": 0.1, "runs": 2}
    assert side([0.5]).figures["discovery", "m"] == {"acc": 0.5}
    assert verdict(side([0.5]), side([0.9])) == "no estimate of the noise"


def test_a_small_steady_change_shows_run_by_run_and_not_across_other_splits():
    assert verdict(side(noisy(0)), side(noisy(1) + 0.02)) == "better"
    assert verdict(side(noisy(0)), side(noisy(1) - 0.02)) == "worse"
    assert verdict(side(noisy(0)), side(noisy(1) + 0.02, splits="other")) == "within noise"
    assert verdict(side(noisy(0)), side(noisy(1) + 0.3, splits="other")) == "better"


def test_noise_is_seldom_called_a_change():
    verdicts = [verdict(side(noisy(seed)), side(noisy(seed + 1000))) for seed in range(400)]
    assert 0.97 < verdicts.count("within noise") / 400 < 1
    assert {freedom: round(t.ppf(0.995, freedom), 2) for freedom in CRITICAL_T} == CRITICAL_T


@pytest.mark.parametrize(
    ("figure", "before", "after", "expected"),
    [("labels_per_class", 2, 3, "worse"), ("classes_found", 2, 3, "better"), ("classes_found", 3, 5, "worse")],
)
def test_counts_are_judged_by_what_is_wanted_of_them(figure, before, after, expected):
    sides = (side(noisy(count) + count - 0.65, figure, "open_world", classes_hidden=3) for count in (before, after))
    assert verdict(*sides) == expected


def test_the_report_names_other_hardware_and_other_splits():
    base = side(BY_SPLIT)
    assert headline_markdown(base, base) == "**Headline figures.** Unchanged: 1."
    text = headline_markdown(base, side(BY_SPLIT - 0.02, hardware="cuda"))
    assert "| `m` | `acc` | 65.0% ± 4.0 | 63.0% ± 4.0 | -2.0% ± 0.0 | **worse** |" in text
    assert "different hardware:** `cpu` on the base, and `cuda`" in text and "Not compared run by run" not in text
    assert "Not compared run by run" in headline_markdown(base, side(BY_SPLIT - 0.02, splits="other"))
