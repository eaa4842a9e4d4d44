"""What tasks are added to. The engine's side gives them their keys."""

from typing import Protocol

from cortiflow.artifacts import C, Planned
from cortiflow.planning.estimates import Estimate
from cortiflow.stage import I, O, S, Stage

Labels = dict[str, str]
"""Names for people, such as the subject and the model. They are not part of a task's key."""


class Planner(Protocol):
    """Collects a run's tasks. Equal tasks are one task."""

    def add(
        self,
        stage: Stage[S, I, O],
        settings: S,
        inputs: I,
        labels: Labels,
        estimate: Estimate,
        *,
        group: str | None = None,
        accelerated: bool = True,
    ) -> O:
        """Add a task, and return a reference to what it will write.

        Parameters
        ----------
        stage : Stage
        settings, inputs
            Of the stage's own types. The inputs are references to earlier tasks' outputs, and raw files.
        labels : dict
            They also become the first columns of its `ResultTable`s, which are added to the run's tables.
        estimate : Estimate
        group : str, optional
            Missing tasks of one group are computed together.
        accelerated : bool, default=True
            False if this task has no use for a GPU, though its stage has.
        """

    def table(self, columns: C) -> Planned[C]:
        """Store a small table that planning has made, and return a reference to it.

        Parameters
        ----------
        columns : Columns
        """
