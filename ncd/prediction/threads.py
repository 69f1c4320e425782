"""Running clips side by side, each on one core."""

from collections.abc import Iterator
from contextlib import contextmanager

import cv2
import torch

from ncd.features.embed import one_thread_per_worker


@contextmanager
def threads_as_in_embed() -> Iterator[None]:
    """The same threads give the same digits. The caller's own settings are put back afterwards."""
    torch_threads, opencv_threads = torch.get_num_threads(), cv2.getNumThreads()
    try:
        with one_thread_per_worker():
            yield
    finally:
        torch.set_num_threads(torch_threads)
        cv2.setNumThreads(opencv_threads)
