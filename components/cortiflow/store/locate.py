"""From what a user types to a location."""

from os import PathLike
from pathlib import Path

from cortiflow.errors import InputError
from cortiflow.store.folder import LocalLocation
from cortiflow.store.location import Location


def locate(where: str | PathLike[str] | Location, base: Location | None = None) -> Location:
    """The location of a path or S3 URI.

    Parameters
    ----------
    where : str, path or Location
    base : Location, optional
        Where a relative path starts; by default in the working folder.

    Raises
    ------
    InputError
        For an address of any other kind, such as `https://`.
    """
    if isinstance(where, Location):
        return where
    text = str(where)
    if text.lower().startswith("s3://"):
        from cortiflow.store.s3 import S3Location

        return S3Location.parse(text)
    if "://" in text:
        raise InputError(f"{text.partition('://')[0]}:// addresses are not supported. Use a path or s3://...")
    path = Path(text).expanduser()
    return base / text if base and not path.is_absolute() else LocalLocation(path.absolute())
