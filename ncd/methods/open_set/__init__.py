"""Rejecting unknown actions, and learning them from a few labels."""
