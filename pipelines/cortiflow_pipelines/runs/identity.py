"""Which of a store's studies a study file is. docs/study.md gives the rules."""

import posixpath
import re
import secrets
from contextlib import suppress

from cortiflow.data.names import Names
from cortiflow.errors import InputError, Problems
from cortiflow.origin import Origin, canonical, study_id
from cortiflow.store.locate import locate
from cortiflow.store.location import Location
from cortiflow.store.store import Store, json_bytes
from cortiflow.stored_runs import ORIGIN, StoredStudy, by_study, stored_runs
from cortiflow_pipelines.runs.edits import (
    edited_keys,
    has_left_its_data,
    has_same_data,
    has_same_paths,
    is_gone,
    raw_files_unchanged,
    was_copied_with_store,
)
from cortiflow_pipelines.study.file import load_study
from cortiflow_pipelines.study.origin import inodes_of, origin_of


def read_origin(file: Location) -> Origin:
    """A study file's origin, as if no store knew it. Raises an `InputError` unless the file is valid.

    Parameters
    ----------
    file : Location
    """
    study = load_study(file, problems := Problems())
    problems.raise_any()
    return origin_of(study, file)


def studies_to_consider(store: Store, now: Origin) -> list[StoredStudy]:
    """The stored studies that a file may continue: those of its name, or any if it is named after its file.

    Parameters
    ----------
    store : Store
    now : Origin
    """
    own_name = Names(store.studies()).get(now.name)
    runs = stored_runs(store, store.studies() if _is_unnamed(now) else [own_name] if own_name else [])
    return by_study([run for run in runs if run.name == own_name or ORIGIN in run.files])


def _is_unnamed(origin: Origin) -> bool:
    return origin.given is not None and "name" not in origin.given


def _find_study(studies: list[StoredStudy], now: Origin) -> StoredStudy | None:
    """The study whose file this is: edited, moved or as it was."""
    latest_first = sorted(studies, key=lambda study: study.runs[-1].id, reverse=True)
    known = [(study, then) for study in latest_first if (then := study.origin)]
    in_place = next(((study, then) for study, then in known if _is_same_file(then, now)), None)
    moved = next((study for study, then in known if _has_only_moved(then, now)), None)
    if in_place:
        study, then = in_place
        was_displaced = moved and not has_same_data(then, now)  # by another study that was moved to its place
        return moved if was_displaced else study
    moved = moved or next((study for study, then in known if _is_copy_with_store(then, now)), None)
    as_it_ran = (study for study, then in known if not then.file and has_run_of(study, now))
    return moved or next(as_it_ran, None) or next((study for study, then in known if continues(now, then)), None)


def has_run_of(study: StoredStudy, now: Origin) -> bool:
    """Whether a run from an unknown file had these very settings and paths.

    Parameters
    ----------
    study : StoredStudy
    now : Origin
    """
    origins = (run.origin for run in study.runs if run.origin and not run.origin.file)
    return any(
        _has_same_name(then, now) and has_same_paths(then, now) and not edited_keys(then, now) for then in origins
    )


def continues(now: Origin, then: Origin) -> bool:
    """Whether a study file is an earlier one: edited, moved or as it was.

    Parameters
    ----------
    now, then : Origin
    """
    if _is_same_file(then, now) or _has_only_moved(then, now):
        return True
    if not _has_same_name(then, now):
        return False
    if not (then.file and now.file):
        return not then.file and now.resembles(then)
    return _has_moved_and_changed(then, now) and _has_left(then, now) and has_same_data(then, now)


def _has_moved_and_changed(then: Origin, now: Origin) -> bool:
    """Another study of the same data looks much like an edit, so the file or its folder must be the very same one."""
    kept_an_inode = any(old == new for old, new in zip(then.inodes, now.inodes, strict=False))
    return kept_an_inode and "dataset.root" not in edited_keys(then, now) and now.shares_a_model(then)


def _has_same_name(then: Origin, now: Origin) -> bool:
    return Names([then.name]).get(now.name) is not None


def _is_same_file(then: Origin, now: Origin) -> bool:
    """Another folder with other data may have come to the same path, as in a container."""
    if then.file is None or then.file != now.file or not _has_same_name(then, now):
        return False
    return then.inodes[1:] == now.inodes[1:] or not then.raw_files or any(raw_files_unchanged(then, now))


def _is_copy_with_store(then: Origin, now: Origin) -> bool:
    """Only for a run that this store holds, which shows that the store is a copy."""
    return _has_same_name(then, now) and was_copied_with_store(then, now) and any(raw_files_unchanged(then, now))


def _has_only_moved(then: Origin, now: Origin) -> bool:
    if not (_has_same_name(then, now) or (_is_unnamed(then) and _is_unnamed(now))):
        return False
    if (then.file and not now.file) or edited_keys(then, now):
        return False
    return _has_left(then, now) and has_same_data(then, now)


def _has_left(then: Origin, now: Origin) -> bool:
    """Whether the study is no longer where it was, though another may have come there since."""
    if not then.file:
        return has_left_its_data(then, now)
    if is_gone(then.file):
        return True
    with suppress(OSError):
        there = inodes_of(locate(then.file))
        return any(old == new != other for old, new, other in zip(then.inodes, now.inodes, there, strict=False))
    return False


def _settle(now: Origin, store: Store) -> Origin:
    """With the id and label of the study that it continues, or else with ones that no study has."""
    studies = studies_to_consider(store, now)
    if found := _find_study(studies, now):
        adopted = [run.id for run in found.runs if not run.stated_origin]
        return _labelled(now.model_copy(update={"id": found.id, "adopted": adopted}), studies)
    if any(study.id == now.id for study in studies):  # A study that was here has moved away.
        now = now.model_copy(update={"id": study_id(secrets.token_hex())})
    return _labelled(now, studies)


def _labelled(now: Origin, studies: list[StoredStudy]) -> Origin:
    namesakes = [study for study in studies if study.origin and _has_same_name(study.origin, now)]
    namesakes.sort(key=lambda study: study.runs[0].id)
    own = next((study.runs[-1].stated_origin for study in namesakes if study.id == now.id), None)
    is_first = not namesakes or namesakes[0].id == now.id
    return now.model_copy(update={"label": own.label if own else now.name if is_first else now.handle})


def save_beside_upload(origin: Origin, upload: Location) -> None:
    """Tell the pods where a study came from, since they see only its uploaded copy.

    Parameters
    ----------
    origin : Origin
    upload : Location
        That copy.
    """
    _beside(upload).write(json_bytes(origin.model_dump()))


def identify(now: Origin, store: Store) -> Origin:
    """Give an origin the id and label that its study has in a store, or new ones if the store does not know it.

    Parameters
    ----------
    now : Origin
        Of a user's file, or of the copy that `submit` uploaded.
    store : Store
    """
    now = now.model_copy(update={"store": canonical(str(store.root))})
    uploads = canonical(str(store.root / "studies"))
    if not re.fullmatch(rf"{re.escape(uploads)}/[^/]+/[0-9a-f]{{16}}\.yaml", now.file or ""):
        return _settle(now, store)
    with suppress(FileNotFoundError, ValueError):
        upload = locate(str(now.folder)) / posixpath.basename(str(now.file))
        submitted = Origin.model_validate_json(_beside(upload).read())
        planned = {"settings": now.settings, "subjects": now.subjects, "raw_files": now.raw_files}
        return _labelled(submitted.model_copy(update=planned), studies_to_consider(store, now))
    # Release 0.1.0 uploaded it, and did not say from where.
    return _settle(now.model_copy(update={"file": None, "folder": None, "given": None}), store)


def _beside(upload: Location) -> Location:
    return upload.parent / f"{upload.name.removesuffix('.yaml')}.origin.json"


def identify_faulty(file: Location, store: Store) -> Origin | None:
    """Identify a study that may be wrong in any way. Returns None if not even its dataset is known.

    Parameters
    ----------
    file : Location
    store : Store
    """
    with suppress(InputError, OSError):
        study = load_study(file, Problems())
        if study.dataset:
            return identify(origin_of(study, file), store)
    return None
