"""Rejecting unknown actions and learning them from a few labels, one file per method."""
