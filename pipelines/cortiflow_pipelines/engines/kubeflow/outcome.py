"""What the last pod of a run tells the client that waits for it."""

from typing import Any

from pydantic import BaseModel

from cortiflow.record import FailureRecord, FitSummary, SessionSummary

OUTCOME = "outcome.json"


class Outcome(BaseModel):
    """Those fields of a `RunRecord` that the client shows. If planning failed, there are only `failures`."""

    id: str | None = None
    study: dict[str, Any] = {}
    summary: list[FitSummary] = []
    single_trials: list[SessionSummary] = []
    failures: list[FailureRecord] = []
