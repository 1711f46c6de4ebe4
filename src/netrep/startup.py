"""For a process of our own, whose imports may take longer than its work."""

import atexit
import gc


def hurry() -> None:
    """The collector would visit the libraries' objects many times, and once more at exit."""
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
