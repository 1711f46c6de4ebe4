"""Architectures. They need torch alone."""
