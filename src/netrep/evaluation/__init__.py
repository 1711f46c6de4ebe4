"""Stored scores to metrics and rankings."""
