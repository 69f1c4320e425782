"""The steps of the probe's video, which tell whether today's code computes what a stored model expects."""

from ncd.features.embed import one_thread_per_worker
from ncd.features.probe import FRAMES, HEIGHT, probe_frames
from ncd.features.provenance import encoded
from ncd.features.steps.appearance import ActorEncoder
from ncd.features.steps.extract import extract_frames
from ncd.video.shots import Frame

FRAME_SECONDS = 0.1


def probe_streams(encoder: ActorEncoder) -> dict[str, str]:
    pictures = probe_frames(list(range(0, FRAMES, 2)), HEIGHT)
    frames = [Frame(number * FRAME_SECONDS, (number + 1) * FRAME_SECONDS, rgb) for number, rgb in enumerate(pictures)]
    with one_thread_per_worker():
        return {name: encoded(values) for name, values in extract_frames(frames, encoder).streams.items()}
