"""netrep's version. Records note it, but no result is named by it."""

__version__ = "0.2.0"
