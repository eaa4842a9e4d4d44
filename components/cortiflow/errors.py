"""Errors that are reported as a message, without a traceback."""

import difflib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """The user's input is wrong. Each argument is one problem: what, where, and what to do."""

    def __str__(self) -> str:
        return "\n".join(self.args)


class StoreError(RuntimeError):
    """An artifact is missing or damaged."""


class Problems:
    """Collects problems so that all of them are reported at once."""

    def __init__(self) -> None:
        self.messages: list[str] = []

    def add(self, message: str) -> None:
        """Record a problem, unless it is known already.

        Parameters
        ----------
        message : str
            What is wrong, where, and what to do.
        """
        if message not in self.messages:
            self.messages.append(message)

    @contextmanager
    def collect(self, where: str = "") -> Iterator[None]:
        """Record an `InputError` from the block and carry on after it.

        Parameters
        ----------
        where : str, optional
            Put before each of its messages, such as a key of the study file.
        """
        try:
            yield
        except InputError as error:
            for message in error.args:
                self.add(f"{where}: {message}" if where else message)

    def raise_any(self) -> None:
        """Raise one `InputError` with all the problems, if there are any."""
        if self.messages:
            raise InputError(*self.messages)


def listing(names: Iterable[object], most: int = 8) -> str:
    """Join names with commas for a message, cutting a long list short.

    Parameters
    ----------
    names : iterable
    most : int
        How many are shown. The rest are counted.
    """
    texts = [str(name) for name in names]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence, with a leading space, that offers the nearest known name or else lists them.

    Parameters
    ----------
    name : str
        What the user gave.
    known : iterable of str
        If there are none, the result is empty.
    """
    by_folded = {option.casefold(): option for option in known}
    if close := difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.7):
        return f" Did you mean '{by_folded[close[0]]}'?"
    return f" Choose from: {listing(by_folded.values(), most=12)}." if by_folded else ""
