"""Finds which representation of network traffic, with which classifier, detects attacks best."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from netrep.version import __version__ as __version__

if TYPE_CHECKING:
    from netrep.api import NetrepError, flows, init, metrics, run
    from netrep.scoring.model import Model

__all__ = ["Model", "NetrepError", "flows", "init", "metrics", "run"]


def __getattr__(name: str) -> Any:
    """Import the API on first use, so that the commands and jobs start without it."""
    if name not in __all__:
        raise AttributeError(f"module 'netrep' has no attribute '{name}'")
    return getattr(import_module("netrep.scoring.model" if name == "Model" else "netrep.api"), name)
