"""The `surface` section of a study: which route takes a subject's targets to fsaverage, with which files."""

import re
from dataclasses import dataclass
from typing import Literal

from cortiflow.data.dataset import Anatomy, Subject
from cortiflow.data.label_files import files_of_atlas
from cortiflow.data.meshes import HEMISPHERES, MESH_VERTICES, Mesh
from cortiflow.data.settings import AnyCase, Settings, StudyPath
from cortiflow.errors import InputError, listing
from cortiflow.store.locate import locate
from cortiflow.store.location import Location
from cortiflow.surface.files import in_package

RouteName = Literal[
    "matrix", "subset", "placed", "sphere", "fsnative", "freesurfer", "pycortex", "nsd", "coordinates", "template"
]
_SIDES = {"lh": ("L", "left"), "rh": ("R", "right")}


@dataclass(frozen=True)
class Route:
    """One subject's way to fsaverage, and the files that it needs, by their role."""

    name: RouteName
    files: dict[str, Location]


class Surface(Settings):
    """The study's `surface` section."""

    space: AnyCase[Literal["native"] | Mesh] = "native"
    """Where models are fitted. With `native`, their scores are mapped afterwards."""
    mesh: AnyCase[Mesh] = "fsaverage"
    """What `native` scores are mapped to."""
    matrix: StudyPath | None = None
    """Your own (vertices, targets) matrix; `{subject}` stands for the subject."""
    freesurfer: StudyPath | None = None
    """FreeSurfer's subjects folder, if the dataset has none."""
    template: StudyPath | None = None
    """FreeSurfer's `fsaverage` folder, if it is not in the subjects folder."""
    coordinates: StudyPath | None = None
    """Each fsaverage vertex's place in MNI space."""
    sphere: StudyPath | None = None
    """For other surfaces, such as fsLR: their left sphere, registered to fsaverage, with the right one beside it."""
    volumes: AnyCase[Literal["mni", "anatomical"]] | None = None
    """Which space volumes are in, if the dataset does not say."""

    @property
    def target_mesh(self) -> Mesh:
        """The mesh that results end up on."""
        return self.mesh if self.space == "native" else self.space

    @classmethod
    def implied(cls, subject: Subject) -> "Surface | None":
        """The section that data on fsaverage get without one, and parcels of a template; else None.

        Parameters
        ----------
        subject : Subject
        """
        if subject.parcels:
            on_a_template = subject.parcels.space or subject.anatomy.space == "mni"
            return cls(mesh="fsaverage5") if on_a_template else None
        mesh = subject.anatomy.space
        if subject.mask and subject.mask.rule == "fsaverage":
            return cls.model_validate({"mesh": mesh})
        return cls.model_validate({"space": mesh}) if subject.n_targets / 2 == MESH_VERTICES.get(mesh or "") else None

    def route(self, subject: Subject) -> Route:
        """Choose a subject's route, and find its files.

        Parameters
        ----------
        subject : Subject
        """
        if subject.parcels and self.space != "native":
            raise InputError(f"parcels are fitted as they are. Under 'surface', write 'mesh: {self.space}' instead.")
        if self.matrix:
            return Route("matrix", {"matrix": locate(self.matrix.replace("{subject}", subject.name)).require_file()})
        route = self._anatomical_route(subject)
        return Route(route.name, route.files | _cortex_labels(self.template_folder(subject.anatomy), "template "))

    def _anatomical_route(self, subject: Subject) -> Route:
        anatomy = subject.anatomy
        parcels = subject.parcels
        space = (parcels and parcels.space) or anatomy.space or self.volumes
        if self.sphere:
            return Route("sphere", self._own_spheres(self.sphere, subject) | self._template(anatomy, "sphere"))
        if (subject.mask and subject.mask.rule == "fsaverage") or (parcels and parcels.space in MESH_VERTICES):
            if MESH_VERTICES[str(space)] < MESH_VERTICES[self.target_mesh]:
                raise InputError(f"the data are on {space}, which has fewer vertices than {self.target_mesh}.")
            return Route("placed", {})
        if space == "nsd":
            return Route("nsd", {name: file.require_file() for name, file in anatomy.files.items()})
        if space in MESH_VERTICES or (space is None and subject.n_targets / 2 in MESH_VERTICES.values()):
            if subject.n_targets < 2 * MESH_VERTICES[self.target_mesh]:
                raise InputError(f"the data have {subject.n_targets:,} vertices, fewer than {self.target_mesh}.")
            return Route("subset", {})
        if space == "mni":
            if self.coordinates:
                return Route("coordinates", {"coordinates": locate(self.coordinates).require_file()})
            return Route("template", self._template(anatomy, "white") | self._template(anatomy, "pial"))
        if space not in ("anatomical", "fsnative", "pycortex"):
            raise InputError(f"there is no route from {space or 'these targets'}. Set 'volumes', 'sphere' or 'matrix'.")
        surfaces = self._subject_folder(subject) / "surf"
        files = {f"{h}.sphere.reg": surfaces / f"{h}.sphere.reg" for h in HEMISPHERES} | anatomy.files
        if space == "anatomical":
            files |= {f"{h}.{kind}": surfaces / f"{h}.{kind}" for h in HEMISPHERES for kind in ("white", "pial")}
        files = {name: file.require_file() for name, file in files.items()} | self._template(anatomy, "sphere")
        names: dict[str, RouteName] = {"anatomical": "freesurfer", "fsnative": "fsnative", "pycortex": "pycortex"}
        return Route(names[space], files | _cortex_labels(surfaces.parent, ""))

    def _own_spheres(self, left: str, subject: Subject) -> dict[str, Location]:
        files = files_of_atlas(locate(left.replace("{subject}", subject.name)))
        if "right" not in files:
            raise InputError(f"{left} must be the left hemisphere's sphere, with lh., hemi-L or .L. in its name.")
        return {"lh.sphere.reg": files["left"], "rh.sphere.reg": files["right"]}

    def _subjects(self, anatomy: Anatomy) -> Location | None:
        return locate(self.freesurfer) if self.freesurfer else anatomy.freesurfer

    def _subject_folder(self, subject: Subject) -> Location:
        if not (folder := self._subjects(subject.anatomy)):
            raise InputError("the dataset has no FreeSurfer folder. Set 'freesurfer'.")
        names = subject.name, f"sub-{subject.name}"
        for name in names:
            if (folder / name / "surf").names():
                return folder / name
        return _session_folder(folder, subject) or folder / next((n for n in names if (folder / n).names()), names[0])

    def template_folder(self, anatomy: Anatomy) -> Location | None:
        """FreeSurfer's `fsaverage` folder, if the study or the dataset says where it would be.

        Parameters
        ----------
        anatomy : Anatomy
        """
        subjects = self._subjects(anatomy)
        return locate(self.template) if self.template else subjects and subjects / "fsaverage"

    def _template(self, anatomy: Anatomy, kind: str) -> dict[str, Location]:
        """A surface of both hemispheres, from the first place that has one fine enough."""
        folder = self.template_folder(anatomy)
        mesh = self.target_mesh
        found = {}
        for h, (letter, side) in _SIDES.items():
            own = folder and folder / "surf" / f"{h}.{kind}"
            file = own.require_file() if own and (self.template or own.is_file()) else None
            if not file and mesh == "fsaverage5":
                file = in_package("nilearn", f"datasets/data/fsaverage5/{kind}_{side}.gii.gz")
            if not file and kind == "sphere":
                file = in_package(
                    "smriprep", f"data/atlases/fs_{letter}/fsaverage.{letter}.sphere.164k_fs_{letter}.surf.gii"
                )
            if not file:
                raise InputError(f"{mesh}'s {kind} surface was not found. Set 'template', or map to fsaverage5.")
            found[f"template {h}.{kind}"] = file
        return found


def _session_folder(subjects: Location, subject: Subject) -> Location | None:
    """A reconstruction that is named for its scan sessions: `sub-01_ses-1`, `sub-01_ses-1+2` or `sub-01/ses-1`."""
    own = f"sub-{subject.name.removeprefix('sub-')}"
    found = [subjects / name for name in subjects.names() if name.startswith(f"{own}_ses-") and ".long." not in name]
    found += [subjects / own / name for name in (subjects / own).names() if name.startswith("ses-")]
    found = [folder for folder in found if (folder / "surf").names()]
    if len(found) < 2:
        return next(iter(found), None)
    # The transform to FreeSurfer's space is named for the anatomical scan that both were made from.
    transform = subject.anatomy.files.get("transform")
    sessions = (transform and _sessions_in(transform.name)) or {scan.name for scan in subject.scans}
    fitting = [folder for folder in found if _sessions_in(folder.name) == sessions]
    if len(fitting) != 1:
        raise InputError(
            f"{subjects} has several reconstructions of {own}: {listing(folder.name for folder in found)}. "
            "Set 'freesurfer' to a folder that holds only the one that the runs were aligned to."
        )
    return fitting[0]


def _sessions_in(name: str) -> set[str]:
    found = re.search(r"ses-([^_.]+)", name)
    return set(found[1].split("+")) if found else set()


def _cortex_labels(folder: Location | None, prefix: str) -> dict[str, Location]:
    """The labels that tell cortex from the medial wall, if a FreeSurfer subject has them."""
    labels = {f"{prefix}{h}.cortex": folder / "label" / f"{h}.cortex.label" for h in HEMISPHERES if folder}
    return labels if all(label.is_file() for label in labels.values()) else {}
