"""An audit's findings as a table, a summary and a metric."""

from collections import Counter
from dataclasses import asdict

import pyarrow as pa

from cortiflow.report.exports import Files, as_parquet
from cortiflow.store.location import Location
from cortiflow_pipelines import display
from cortiflow_pipelines.planning.plan import Plan
from cortiflow_pipelines.runs.audit.checks import Finding
from cortiflow_pipelines.runs.metrics import push_audit

_SCHEMA = pa.schema(
    [(name, pa.string()) for name in ("check", "stage", "what", "status", "detail", "key")]
    + [(name, pa.float64()) for name in ("difference", "tolerance")]
)
_MOST_LISTED = 12


def audit_files(plan: Plan, findings: list[Finding]) -> Files:
    """The names and contents of `audit.parquet` and `audit.txt`.

    Parameters
    ----------
    plan : Plan
    findings : list of Finding
    """
    table = pa.Table.from_pylist(list(map(asdict, _by_stage(plan, findings))), _SCHEMA)
    yield "audit.parquet", as_parquet(iter([table]))
    yield "audit.txt", summary(plan, findings).encode()


def conclude(plan: Plan, findings: list[Finding], folder: Location) -> bool:
    """Show an audit's summary and push its metric. Returns whether it passed.

    Parameters
    ----------
    plan : Plan
    findings : list of Finding
    folder : Location
        Where its files have been written.
    """
    failed = sum(finding.status == "failed" for finding in findings)
    push_audit(plan.label, failed)
    display.say(f"{summary(plan, findings)}Every check is in {folder / 'audit.parquet'}")
    return not failed


def _by_stage(plan: Plan, findings: list[Finding]) -> list[Finding]:
    order = {stage: number for number, stage in enumerate(dict.fromkeys(task.stage for task in plan.tasks))}
    return sorted(findings, key=lambda finding: order.get(str(finding.stage), -1))


def summary(plan: Plan, findings: list[Finding]) -> str:
    """The text of `audit.txt`: the verdict, counts by check, and the first findings that did not pass.

    Parameters
    ----------
    plan : Plan
    findings : list of Finding
    """
    findings = _by_stage(plan, findings)
    failed = [finding for finding in findings if finding.status == "failed"]
    lines = [f"The audit of {plan.study['name']}, run {plan.id}, {'FAILED' if failed else 'passed'}."]
    if failed:
        lines.append(f"The first stage that fails is {failed[0].stage}.")
    for check in dict.fromkeys(finding.check for finding in findings):
        own = [finding for finding in findings if finding.check == check]
        counts = ", ".join(f"{count:,} {status}" for status, count in Counter(f.status for f in own).items())
        largest = max((f.difference for f in own if f.status == "passed" and f.difference is not None), default=None)
        lines.append(
            f"  {check}: {counts}"
            + ("" if largest is None else f"; the largest difference that passed is {largest:.2g}")
        )
    for status in ("failed", "changed", "skipped"):
        own = [finding for finding in findings if finding.status == status]
        for finding in own[:_MOST_LISTED]:
            allowed = f" The tolerance is {finding.tolerance:g}." if finding.tolerance else ""
            lines.append(f"{status}, {finding.check}: {finding.what}: {finding.detail}{allowed}")
        if (unlisted := len(own) - _MOST_LISTED) > 0:
            lines.append(f"and {unlisted:,} more that {'were skipped' if status == 'skipped' else status}.")
    return "\n".join(lines) + "\n"
