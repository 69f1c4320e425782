"""Open-world action recognition in video."""
