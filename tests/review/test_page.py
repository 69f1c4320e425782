"""What the page shows, in the browser."""

import io
from dataclasses import replace

from PIL import Image

from tests.review.material import key, make_inputs, path, row, with_labels, with_truth

MARKUP = "</script><!--\"'><em class=injected onclick=x>{{7*7}}&amp;</em>"
PAIRS = [("walk", "walk"), ("walk", "walk"), ("jump", "walk"), ("run", "run")]


def test_a_preview_plays_its_frames_in_order(open_report):
    frame = open_report(make_inputs()).locator(".frame").first
    frame.locator("img").wait_for()
    assert frame.evaluate("frame => frame.getAnimations({subtree: true}).map(a => a.playState)") == ["running"]
    seek = """(frame, share) => {
        const [animation] = frame.getAnimations({subtree: true});
        animation.pause();
        animation.currentTime = share * animation.effect.getTiming().duration;
    }"""
    for share, level in ((0.1, 0), (0.4, 80), (0.9, 240)):
        frame.evaluate(seek, share)
        shot = Image.open(io.BytesIO(frame.screenshot())).convert("L")
        assert all(abs(shot.getpixel((x, 40)) - level) < 8 for x in (10, shot.width - 10))


def test_the_map_tells_the_clip_under_the_pointer(open_report):
    inputs = make_inputs(mapped=1)
    inputs.media[key(3, 0)] = replace(inputs.media[key(3, 0)], start_seconds=3.0, end_seconds=6.0)
    page = open_report(inputs)
    page.hover(f'circle[data-key="{key(3, 0)}"]')
    assert page.inner_text("#tooltip").split("\n") == ["Cluster 2", f"{path(3, 0)}, 3 s to 6 s"]


def test_names_and_paths_stay_text(open_report):
    bad = [{"key": "0", "path": MARKUP + "\udcff", "reason": MARKUP}]
    inputs = make_inputs(known=[MARKUP], clusters=[MARKUP], mapped=1, bad_clips=bad, labels_file=f"{MARKUP}/{MARKUP}")
    inputs.media.update({key: replace(clip, path=MARKUP) for key, clip in inputs.media.items()})
    page = open_report(with_truth(with_labels(inputs, [row(1, 0, MARKUP)]), [(MARKUP, MARKUP), (MARKUP, "walk")]))
    page.focus(".name")
    page.locator("circle").first.hover()
    assert page.locator("em, .injected").count() == 0
    assert page.input_value(".name") == MARKUP
    places = (".class h3", ".cluster .facts bdi", ".clip figcaption", "#tooltip b", "#tooltip span", ".matrix th")
    for place in (*places, ".mistakes td", "#skipped td", "#skipped td + td", "#instructions code"):
        assert page.locator(place).first.text_content().startswith(MARKUP), place


def test_scores_come_with_their_matrices_and_say_who_named_the_clusters(open_report):
    inputs = with_truth(make_inputs(performances={key(2, 0): 0}), PAIRS)
    page = open_report(inputs)
    assert all(text in page.inner_text("#scores") for text in ("75.0%", "62.5%", "an oracle named"))
    assert "Open-set" not in page.inner_text("#scores")
    assert page.locator(".loop .matrix td[class]").all_inner_texts() == ["", "", "1", "", "1", "", "", "", "2"]
    assert page.locator(".methods .matrix").count() == 1
    assert "oracle" not in open_report(with_truth(inputs, PAIRS, named_by_oracle=False)).inner_text("#scores")


def test_without_truth_no_accuracy_is_shown(open_report):
    page = open_report(make_inputs(metrics={"open_world": {"classes_found": 2}, "discovery": {"kmeans": {}}}))
    assert "nothing is scored" in page.inner_text("#scores")
    assert "%" not in page.inner_text("main")


def test_there_may_be_no_cluster_or_no_known_class(open_report):
    assert open_report(make_inputs(clusters=[])).inner_text("h1") == "No new cluster among 20 unlabelled clips"
    page = open_report(make_inputs(known=[], clusters=[None], size=1))
    assert page.inner_text("h1") == "1 new cluster among 1 unlabelled clip"
    assert "nearest" not in page.inner_text(".cluster")
    assert "NaN" not in page.inner_html("#map").replace("nan", "NaN")


def test_a_hundred_classes_fit_the_window(open_report):
    names = [f"a_class_with_quite_a_long_name_{at}" for at in range(100)]
    pairs = [*zip(names, names, strict=True), (names[3], names[7])]
    page = open_report(with_truth(make_inputs(known=names, size=2, mapped=1), pairs))
    assert page.locator(".class").count() == 100
    assert page.locator(".loop .mistakes td").all_inner_texts() == [names[3], names[7], "1"]
    assert page.locator(".loop img.matrix").evaluate("image => image.naturalWidth") == 100
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
