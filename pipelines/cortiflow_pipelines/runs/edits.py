"""How a study file differs from the one that a run had."""

import posixpath
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from cortiflow.errors import InputError
from cortiflow.origin import Origin, canonical, is_on_s3
from cortiflow.store.locate import locate
from cortiflow.store.location import Location
from cortiflow_pipelines.runs.released.defaults import without_defaults


@dataclass(frozen=True)
class _Difference:
    key: str
    then: Any
    now: Any

    @property
    def is_of_paths(self) -> bool:
        return all(
            isinstance(value, str) and (value.startswith("/") or is_on_s3(value)) for value in (self.then, self.now)
        )


def edited_keys(then: Origin, now: Origin) -> list[str]:
    """The settings, such as `models.joint.delays`, that are not what they were.

    Layout and comments do not count, nor a default that a release has changed, nor a path that moved with the study.

    Parameters
    ----------
    then, now : Origin
        The study as a run had it, and as it is.
    """
    return [found.key for found in _differences(then, now) if not _moved_along(found, then, now)]


def has_same_paths(then: Origin, now: Origin) -> bool:
    """Whether no setting names another path than it did.

    Parameters
    ----------
    then, now : Origin
    """
    return not any(found.is_of_paths for found in _differences(then, now))


def has_same_data(then: Origin, now: Origin) -> bool:
    """Whether all the sampled raw files are as they were.

    Parameters
    ----------
    then, now : Origin
    """
    return all(raw_files_unchanged(then, now))


def raw_files_unchanged(then: Origin, now: Origin) -> Iterator[bool]:
    """For each sampled raw file of `then`, whether it is as it was, wherever it has moved with the study.

    Parameters
    ----------
    then, now : Origin
    """
    moves = [(found.then, found.now) for found in _differences(then, now) if _moved_along(found, then, now)]
    for old_place, fingerprint in then.raw_files.items():
        file = _after_moves(old_place, moves)
        if then.folder and now.folder and is_gone(str(file)):  # The study no longer names it.
            file = _after_moves(old_place, [(then.folder, now.folder)])
        try:
            yield file.fingerprint() == fingerprint
        except (OSError, InputError):
            yield False


def _after_moves(place: str, moves: list[tuple[str, str]]) -> Location:
    """The innermost of the moved folders decides."""
    for old, new in sorted(moves, key=lambda move: len(move[0]), reverse=True):
        if not (rest := _relative(place, old)).startswith(".."):
            return locate(new) / rest
    return locate(place)


def is_gone(place: str) -> bool:
    """Whether a file or folder no longer exists. What cannot be looked at may still be there.

    Parameters
    ----------
    place : str
        A path or URI.
    """
    try:
        return not (locate(place).is_file() or locate(place).names())
    except (OSError, InputError):
        return False


def has_left_its_data(then: Origin, now: Origin) -> bool:
    """Whether the old dataset is gone, or the store lies nearer the new one, as in a copy of a whole project.

    Parameters
    ----------
    then, now : Origin
    """
    if now.store:
        old, new = (_relative(canonical(own.root), now.store).split("/").count("..") for own in (then, now))
        if new < old:
            return True
    return is_gone(then.root)


def was_copied_with_store(then: Origin, now: Origin) -> bool:
    """Whether the file is in the same place as seen from its store, and the store is in another.

    Parameters
    ----------
    then, now : Origin
    """
    if not (then.file and then.store and now.file and now.store) or then.store == now.store:
        return False
    return _relative(then.file, then.store) == _relative(now.file, now.store)


def _differences(then: Origin, now: Origin) -> Iterator[_Difference]:
    stated = [without_defaults(own.settings) if own.given is None else own.given for own in (then, now)]
    for found in _compare("", then.settings, now.settings, stated):
        is_respelt = found.is_of_paths and canonical(found.then) == canonical(found.now)
        if found.key != "name" and not is_respelt:
            yield found


def _compare(path: str, then: Any, now: Any, stated: list[Any]) -> Iterator[_Difference]:
    """Only of the keys that either file states."""
    if isinstance(then, dict) and isinstance(now, dict):
        sections = [section for section in stated if isinstance(section, dict)]
        for key in dict.fromkeys(key for section in sections for key in section):
            below = [section.get(key) for section in sections]
            yield from _compare(f"{path}.{key}" if path else key, then.get(key), now.get(key), below)
    elif then != now:
        yield _Difference(path, then, now)


def _moved_along(found: _Difference, then: Origin, now: Origin) -> bool:
    if not found.is_of_paths:
        return False
    if then.folder and now.folder:
        return _relative(found.then, then.folder) == _relative(found.now, now.folder)
    # Where the file was is unknown, so the dataset stands in for it.
    return _relative(found.then, then.root) == _relative(found.now, now.root) and has_left_its_data(then, now)


def _relative(place: str, start: str) -> str:
    def plain(text: str) -> str:
        return f"/{canonical(text)}" if is_on_s3(text) else text

    return posixpath.relpath(plain(place), plain(start))
