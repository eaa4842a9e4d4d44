"""The setting `parcels` of a dataset."""

from dataclasses import replace

from cortiflow.data.dataset import Dataset, Parcellation, Subject
from cortiflow.data.parcel_means import ToParcels
from cortiflow.data.parcels import parcel_files, space_of
from cortiflow.data.targets import Targets
from cortiflow.errors import InputError, listing
from cortiflow.store.locate import locate


def in_parcels(subject: Subject, atlas: str, columns: Targets, dataset: Dataset) -> Subject:
    """A subject whose targets are an atlas's regions.

    Parameters
    ----------
    subject : Subject
    atlas : str
        Its file, in which `{subject}` stands for the subject.
    columns : Targets
        Of the subject's response files, within any mask.
    dataset : Dataset
        Gets a note of regions without data.
    """
    files = parcel_files(locate(atlas.replace("{subject}", subject.name)))
    found = ToParcels.find(files, columns)
    parcels = found.parcels
    assert parcels.names is not None
    space = space_of(parcels)
    if space == "mni" and subject.anatomy.space not in (None, "mni"):
        raise InputError(f"{files['left']} is in MNI space, but the runs are not. Set 'space' to an MNI space.")
    if empty := found.empty:
        dataset.notes.append(f"{subject.name} has no data in {len(empty):,} of the parcels: {listing(empty)}.")
    scans = subject.scans
    if not found.changes_nothing:
        scans = [replace(scan, files=[replace(file, by_columns=False) for file in scan.files]) for scan in scans]
    parcellation = Parcellation(files, tuple(parcels.names), space, parcels.dense.space == "volume", columns.count)
    return replace(subject, scans=scans, n_targets=parcels.count, parcels=parcellation)
