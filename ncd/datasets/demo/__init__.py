"""The embedded dataset: videos of a 3D figure, rendered from a seed."""
