"""TV-L1 on NVIDIA GPUs, in Triton."""

import os


def simulated() -> bool:
    """Whether Triton runs kernels in its simulator, on the CPU. That is very slow, and meant for tests."""
    return os.environ.get("TRITON_INTERPRET") == "1"
