"""Problems that the user can fix."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class NetrepError(Exception):
    """An error that is shown as one line, without a traceback.

    Its message names the cause and the cure.
    """


@contextmanager
def one_line() -> Iterator[None]:
    """Print an expected error as one line and exit, since Snakemake would bury the message in a
    traceback.
    """
    try:
        yield
    except (NetrepError, OSError) as error:
        print(f"netrep: {error}", file=sys.stderr)
        sys.exit(1)


def no_packets(captures: Iterable[object]) -> NetrepError:
    first, *others = captures
    also = f", and nor do the {len(others):,} other captures" if others else ""
    return NetrepError(f"{first} holds no packets{also}: capture again, or name other files.")


def suggest(name: str, known: Iterable[str]) -> str:
    """Return the end of a message about an unknown name: the nearest known name, or the choices."""
    choices = list(known)
    nearest = get_close_matches(name.lower(), choices, n=1)
    if nearest:
        return f"did you mean '{nearest[0]}'?"
    return f"choose from {some(choices, 20)}." if choices else "remove it."


def some(values: Iterable[object], most: int = 8) -> str:
    """Join the first few values into a list that is short enough for one line."""
    names = [str(value) for value in values]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest
