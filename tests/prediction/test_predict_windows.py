import weakref

import numpy as np
import pytest
import torch

from ncd.core.parallel import map_stream
from ncd.prediction.clips import picture_box
from ncd.prediction.options import Windowing
from ncd.prediction.segments import Verdict
from ncd.prediction.windows import Place, Reading, cut_windows, judge_windows, timeline_segments
from ncd.video.shots import Frame

RATE = 8


def frames_of(levels):
    for number, level in enumerate(levels):
        yield Frame(number / RATE, (number + 1) / RATE, np.full((36, 64, 3), level, np.uint8))


def places(levels, *windowing):
    return [tuple(vars(window.place).values()) for window in cut_windows(frames_of(levels), Windowing(*windowing))]


def test_windows_end_at_cuts_and_short_shots_stay_whole():
    levels = np.repeat([50, 100, 60], [2 * RATE, 4 * RATE, 8 * RATE])
    assert places(levels) == [(0, 0, 2), (1, 2, 6), (2, 6, 9), (2, 9, 12), (2, 11, 14)]


@pytest.mark.parametrize(
    ("hop", "spans"), [(1, [(0, 2), (1, 3), (2, 4), (3, 5), (4, 7)]), (3, [(0, 2), (3, 5), (5, 7)])]
)
def test_the_hop_spaces_the_windows(hop, spans):
    assert places([50] * 7 * RATE, 2, hop) == [(0, *span) for span in spans]


@pytest.mark.parametrize(
    "levels",
    [[50] * 12 + [250] + [50] * 12, np.arange(25) * 10, np.arange(30) // 3 * 20, [50] * 12 + [51] * 12],
    ids=["flash", "fade", "repeated frames", "flicker"],
)
def test_other_changes_are_not_cuts(levels):
    assert len(places(levels)) == 1


@pytest.mark.parametrize("hop", [1, 1000])
def test_few_frames_are_held_however_long_the_recording(hop, monkeypatch):
    monkeypatch.setenv("NCD_WORKERS", "2")
    alive, counts = weakref.WeakValueDictionary(), []

    def watched():
        for frame in frames_of([50] * 200 * RATE):
            alive[frame.start_seconds] = frame
            counts.append(len(alive))
            yield frame

    ends = list(map_stream(lambda window: window.place.end_seconds, cut_windows(watched(), Windowing(3, hop))))
    assert ends == sorted(ends)
    assert ends[-1] == 200
    assert max(counts) < 20 * RATE


def test_only_bars_on_both_sides_are_trimmed():
    grey = np.zeros((2, 20, 40), np.uint8)
    assert grey[0][picture_box(grey)].shape == (20, 40)
    grey[1, 5:, 8:32] = 100
    assert picture_box(grey) == (slice(0, 20), slice(8, 32))


def timeline(chances_of_a, shots):
    def judge(vector):
        return Verdict("ab"[vector.argmax()], float(vector.max()), "ab"[vector.argmax()])

    vectors = [torch.tensor([chance, 1 - chance]) for chance in chances_of_a]
    readings = [Reading(Place(shot, 2 * at, 2 * at + 2), vectors[at], vectors[at]) for at, shot in enumerate(shots)]
    pieces = (piece for piece, _ in judge_windows(readings, judge))
    return [(s.label, s.start_seconds, s.end_seconds) for s in timeline_segments(pieces)]


def test_neighbours_settle_a_doubt_but_not_across_a_cut_nor_against_a_sure_window():
    apart = [("a", 0, 2), ("b", 2, 4), ("a", 4, 6)]
    assert timeline([0.95, 0.4, 0.95], [0, 0, 0]) == [("a", 0, 6)]
    assert timeline([0.95, 0.4, 0.95], [0, 1, 2]) == apart
    assert timeline([0.95, 0.05, 0.95], [0, 0, 0]) == apart
