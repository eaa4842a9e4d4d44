"""Where a study's files go. By default, two studies never share a folder."""

from cortiflow.origin import Origin
from cortiflow.store.locate import locate
from cortiflow.store.location import Location
from cortiflow.store.store import Store
from cortiflow_pipelines.runs.identity import continues, studies_to_consider
from cortiflow_pipelines.runs.output_folder import OutputFolder
from cortiflow_pipelines.study.origin import place_of

RESULTS = "results"


def find_folder(out: str | None, origin: Origin, store: Store, base: Location | None = None) -> OutputFolder:
    """The folder for a study's files. Nothing is written.

    Parameters
    ----------
    out : str or None
        The user's choice. Without one it is `base/NAME`, or `base/NAME-ID` if the first is another study's.
    origin : Origin
    store : Store
    base : Location, default=./results
    """
    if out:
        return OutputFolder(locate(out))
    plain, distinct = ((base or locate(RESULTS)) / name for name in (origin.name, origin.handle))
    if distinct.names() or _is_anothers(OutputFolder(plain), origin, store):
        return OutputFolder(distinct)
    return OutputFolder(plain)


def claim_folder(out: str | None, origin: Origin, store: Store, base: Location | None = None) -> OutputFolder:
    """Find a study's folder and mark it as its own, so that two of one name that finish at once get two folders.

    Parameters
    ----------
    out, origin, store, base
        As for `find_folder`.
    """
    if not out:
        find_folder(None, origin, store, base).claim(origin)
    return find_folder(out, origin, store, base)


def claim_subfolder(out: str | None, name: str, origin: Origin, store: Store) -> OutputFolder:
    """The folder for a run's predictions or audit.

    Parameters
    ----------
    out : str or None
        The user's choice.
    name : str
        Without one, the subfolder of the study's folder.
    origin : Origin
    store : Store
    """
    folder = claim_folder(out, origin, store)
    return folder if out else OutputFolder(folder.location / name)


def folders_of_unreadable(out: str | None, file: Location, base: Location | None = None) -> list[OutputFolder]:
    """The folders that may hold earlier results of a study file that does not even give its name.

    Parameters
    ----------
    out : str or None
        The user's choice. Without one, they are those that were written from `file`.
    file : Location
    base : Location, default=./results
    """
    if out:
        return [OutputFolder(locate(out))]
    base = base or locate(RESULTS)
    folders = [OutputFolder(base / name) for name in base.names() if (base / name).names()]
    return [folder for folder in folders if (owner := folder.contents().owner) and owner.file == place_of(file)]


def _is_anothers(folder: OutputFolder, origin: Origin, store: Store) -> bool:
    contents = folder.contents()
    if contents.owner is None or contents.owner.id == origin.id:
        return False
    held = {part.run for part in contents.parts}
    for study in studies_to_consider(store, origin):
        if any(run.id in held for run in study.runs):
            return study.id != origin.id
    return not continues(origin, contents.owner)  # Its run is in another store, or was removed.
