"""Trains any network. It needs torch, Lightning and NumPy alone."""
