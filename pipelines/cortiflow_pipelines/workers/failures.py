"""What follows from a task that failed."""

from collections.abc import Sequence

import typer

from cortiflow.errors import InputError
from cortiflow.record import FailureRecord
from cortiflow_pipelines.workers.worker import Failure


def raise_failures(failures: Sequence[Failure | FailureRecord]) -> None:
    """End with status 2 if the user's input caused every failure, and otherwise with 1."""
    if not failures:
        return
    if all(failure.bad_input for failure in failures):
        raise InputError(*(failure.message for failure in failures))
    for failure in failures:
        typer.echo(f"{failure.trace or ''}Error: {failure.message}", err=True)
    raise typer.Exit(1)
