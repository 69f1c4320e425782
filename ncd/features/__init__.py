"""Frozen features: what `embed` caches for each clip, and the space that methods see them in."""
