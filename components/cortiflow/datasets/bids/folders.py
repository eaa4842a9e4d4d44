"""Where a BIDS dataset keeps fMRIPrep's and FreeSurfer's output."""

from cortiflow.errors import InputError, listing
from cortiflow.store.location import Location


def subjects_in(folder: Location) -> list[str]:
    """The labels of a folder's subjects."""
    return [name[len("sub-") :] for name in folder.names() if name.startswith("sub-") and "." not in name]


def derivatives_folders(root: Location) -> list[Location]:
    """The folders under a dataset's `root` that may be fMRIPrep's output: the usual one, or else any with a version."""
    derivatives = root / "derivatives"
    if usual := _output_in(derivatives):
        return [usual]
    return [found for folder in _named_for("fmriprep", derivatives) if (found := _output_in(folder))]


def find_derivatives(root: Location, given: Location | None) -> Location:
    """fMRIPrep's output: in the folder that the study gives, or else the only one under `root`."""
    found = [_output_in(given)] if given else list(derivatives_folders(root))
    if len(found) > 1:
        raise InputError(f"there are several outputs of fMRIPrep. Set 'derivatives' to one of: {listing(found)}.")
    if not (found and found[0]):
        usual = given or root / "derivatives/fmriprep"
        raise InputError(f"{usual} has no folders sub-*. Set 'derivatives' to fMRIPrep's output.")
    return found[0]


def find_freesurfer(root: Location, derived: Location) -> Location | None:
    """FreeSurfer's subjects folder: within fMRIPrep's output since version 21, and beside it before."""
    for parent in (derived / "sourcedata", derived.parent, root / "derivatives"):
        if (parent / "freesurfer").names():
            return parent / "freesurfer"
        if len(versions := _named_for("freesurfer", parent)) == 1:
            return versions[0]
    return None


def _output_in(folder: Location) -> Location | None:
    """Before version 21, fMRIPrep wrote to a folder of its name within the one that it was given."""
    places = [folder / "fmriprep", folder / "fmriprep/fmriprep", folder]
    return next((place for place in places if subjects_in(place)), None)


def _named_for(program: str, parent: Location) -> list[Location]:
    return [parent / name for name in parent.names() if name.lower().startswith(program) and (parent / name).names()]
