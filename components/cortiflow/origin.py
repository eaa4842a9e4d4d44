"""Which study a run belongs to. A name does not say, since two studies may have the same one."""

import hashlib
import os
from collections.abc import Iterable
from typing import Any

from pydantic import BaseModel

from cortiflow.record import RunRecord

_SAMPLED_FILES = 16


class Origin(BaseModel):
    """The study file of a run, as it was then.

    Runs of release 0.1.0 have no record of their file, so `file`, `folder` and `given` are None for them.
    """

    id: str
    """The same for all runs of a study, through edits and moves."""
    label: str
    """The study's name; or its `handle`, if another study in the store had the name first."""
    settings: dict[str, Any]
    """The study, with defaults filled in and absolute paths."""
    given: dict[str, Any] | None = None
    """Those of the settings that the file itself states."""
    file: str | None = None
    """In `canonical` form."""
    folder: str | None = None
    """Where the file's relative paths start."""
    store: str | None = None
    """Where the store was, in `canonical` form."""
    inodes: list[int] = []
    """Of the file and its folder. A move within a disk keeps them."""
    subjects: list[str] = []
    """Empty until the study is planned."""
    raw_files: dict[str, str] = {}
    """The fingerprints of a few raw files, by which moved data are recognised."""
    adopted: list[str] = []
    """The ids of the study's runs that have no origin of their own."""

    @classmethod
    def of_plan(cls, plan: dict[str, Any]) -> "Origin":
        """Infer the origin of a run that states none.

        Parameters
        ----------
        plan : dict
            The content of its `plan.json`.
        """
        return cls(
            id=study_id(plan["id"]),
            label=plan["study"]["name"],
            settings=plan["study"],
            subjects=list(plan["dataset"]["counts"]),
            raw_files=sample_raw_files(plan["tasks"]),
        )

    @classmethod
    def of_record(cls, record: RunRecord) -> "Origin":
        """Infer it without the plan, and so without raw files.

        Parameters
        ----------
        record : RunRecord
            Of a run that was planned.
        """
        return cls(
            id=study_id(record.id), label=record.name, settings=record.study, subjects=list(record.dataset.counts)
        )

    @property
    def name(self) -> str:
        """The study's name, which others in the store may share."""
        return str(self.settings["name"])

    @property
    def handle(self) -> str:
        """A name that no other study has."""
        return f"{self.name}-{self.id}"

    @property
    def root(self) -> str:
        """The folder or URI of the study's dataset."""
        return str(self.settings["dataset"]["root"])

    def shares_a_model(self, other: "Origin") -> bool:
        """Whether both studies have a model of the same name, or of the same feature spaces.

        Parameters
        ----------
        other : Origin
        """
        own = self.settings["models"]
        others = other.settings["models"]
        features = {frozenset(model["features"]) for model in own.values()}
        return any(name in own or frozenset(model["features"]) in features for name, model in others.items())

    def resembles(self, other: "Origin") -> bool:
        """Whether one could be an edit of the other: the same dataset, with a subject and a model in common.

        Parameters
        ----------
        other : Origin
        """
        if self.subjects and other.subjects and set(self.subjects).isdisjoint(other.subjects):
            return False
        return canonical(self.root) == canonical(other.root) and self.shares_a_model(other)


def study_id(*marks: str) -> str:
    """Eight hexadecimal digits that stand for a study.

    Parameters
    ----------
    *marks : str
        What sets it apart, such as its name and its file.
    """
    return hashlib.sha256(repr(marks).encode()).hexdigest()[:8]


def is_on_s3(place: str) -> bool:
    """Whether a place is in a bucket.

    Parameters
    ----------
    place : str
        A path or URI.
    """
    return place.startswith("s3://")


def canonical(place: str) -> str:
    """One spelling of an absolute path or URI: without links, `..` or the options that reach a bucket.

    Parameters
    ----------
    place : str
    """
    return place.partition("?")[0] if is_on_s3(place) else os.path.realpath(place)


def sample_raw_files(tasks: Iterable[dict[str, Any]]) -> dict[str, str]:
    """By location, the fingerprint of one raw file for each of some subjects and feature spaces.

    Parameters
    ----------
    tasks : iterable of dict
        As `plan.json` has them.
    """
    by_subject: dict[str, dict[str, str]] = {}
    by_feature: dict[str | None, dict[str, str]] = {}
    for task in tasks:
        if sources := list(task.get("sources", {}).values()):
            if "subject" in task["labels"]:
                by_subject.setdefault(task["labels"]["subject"], sources[0])
            else:
                by_feature.setdefault(task["labels"].get("feature"), sources[0])
    chosen = [*list(by_subject.values())[:_SAMPLED_FILES], *list(by_feature.values())[:_SAMPLED_FILES]]
    return {source["location"]: source["fingerprint"] for source in chosen}
