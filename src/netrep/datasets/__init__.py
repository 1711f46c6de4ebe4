"""Readers of tables, the demo generator and splits."""
