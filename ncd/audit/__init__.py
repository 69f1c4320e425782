"""Checks on the dataset itself."""
