"""Joins flow tables, chooses their features, and divides them into training and held-out parts."""
