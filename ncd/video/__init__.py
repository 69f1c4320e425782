"""Decoding and frame sampling."""
