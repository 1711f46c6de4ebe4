"""Tunes the garbage collector for a process whose imports may take longer than its work."""

import atexit
import gc


def reduce_gc() -> None:
    """Collect less often. It would visit the libraries' objects many times, and again at exit."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
