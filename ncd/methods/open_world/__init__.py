"""The open-world loop: clustering with no class count, naming, and the model that `ncd predict` runs."""
