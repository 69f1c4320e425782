"""TV-L1 on NVIDIA GPUs, in Triton."""
