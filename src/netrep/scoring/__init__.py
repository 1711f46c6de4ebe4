"""Scores new traffic with a fitted model."""
