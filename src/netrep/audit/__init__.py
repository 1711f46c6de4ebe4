"""Looks for what would make a split's scores too good, before anything is trained."""
