"""From what a user types to a location."""

from os import PathLike
from pathlib import Path

from cortiflow.errors import InputError
from cortiflow.store.folder import LocalLocation
from cortiflow.store.location import Location


def locate(where: str | PathLike[str] | Location, base: Location | None = None) -> Location:
    """The location of a path. A relative one starts at `base`, or else at the working folder."""
    if isinstance(where, Location):
        return where
    text = str(where)
    if "://" in text:
        raise InputError(f"{text} is not a path on this computer.")
    path = Path(text).expanduser()
    return base / text if base and not path.is_absolute() else LocalLocation(path.absolute())
