"""Synthetic traffic, written to a file and never sent."""
