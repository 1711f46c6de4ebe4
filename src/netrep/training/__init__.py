"""Trains any network. `trainer` and what it imports need torch, Lightning and NumPy alone."""
