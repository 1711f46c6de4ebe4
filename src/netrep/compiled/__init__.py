"""Faster layers that give the plain layers' outputs, and the same gradients for their weights."""
