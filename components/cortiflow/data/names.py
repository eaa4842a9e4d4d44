"""Matching names as people type them."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from cortiflow.errors import InputError, suggestion


def as_it_looks(name: str) -> str:
    """One spelling for names that look the same, whichever way their accents and spaces are encoded.

    Parameters
    ----------
    name : str
    """
    return unicodedata.normalize("NFC", name).replace("\u00a0", " ")


def as_label(cell: str) -> str:
    """One spelling for a category or a level, whatever its letter case, spacing, letter width or final full stop.

    Parameters
    ----------
    cell : str
    """
    return " ".join(unicodedata.normalize("NFKC", cell).casefold().split()).rstrip(".")


def _folded(name: str) -> str:
    return as_it_looks(name).casefold()


class Names:
    """Finds a name as written, or else the only one that differs in letter case or accent encoding.

    Parameters
    ----------
    known : iterable of str
    """

    def __init__(self, known: Iterable[str]) -> None:
        self._known = dict.fromkeys(known)
        self._alike: dict[str, list[str]] = defaultdict(list)
        for name in self._known:
            self._alike[_folded(name)].append(name)

    def get(self, name: str) -> str | None:
        """The known spelling of a name; None if none fits, or several do.

        Parameters
        ----------
        name : str
        """
        if name in self._known:
            return name
        alike = self._alike.get(_folded(name), [])
        return alike[0] if len(alike) == 1 else None

    def find(self, name: str, what: str, where: str = "") -> str:
        """The known spelling of a name, which must have one.

        Parameters
        ----------
        name : str
        what, where : str
            For the message "there is no `what` 'name' in `where`".

        Raises
        ------
        InputError
            With the likeliest name, if any is close.
        """
        if (found := self.get(name)) is None:
            place = f" in {where}" if where else ""
            raise InputError(f"there is no {what} '{name}'{place}.{suggestion(name, self._known)}")
        return found
