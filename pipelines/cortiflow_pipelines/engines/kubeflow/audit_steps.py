"""What the audit pipeline's containers do."""

import json
from dataclasses import asdict, dataclass

from cortiflow.compute.budget import memory_budget
from cortiflow.errors import InputError
from cortiflow.store.store import json_bytes, read_json
from cortiflow_pipelines.engines.kubeflow.batches import AUDIT_LOOPS, in_batches
from cortiflow_pipelines.engines.kubeflow.steps import KubeflowRun, has_gpu, write_loops
from cortiflow_pipelines.runs.audit.auditing import audit_plan, audit_tasks, frozen_plan
from cortiflow_pipelines.runs.audit.checks import Finding, sampled
from cortiflow_pipelines.runs.audit.verdict import audit_files, conclude
from cortiflow_pipelines.runs.choosing import choose_run
from cortiflow_pipelines.runs.metrics import push_audit
from cortiflow_pipelines.workers.worker import Resources


@dataclass(frozen=True)
class KubeflowAudit:
    run: KubeflowRun

    def plan(self, study: str, audited: str, sample: float, executor_input: str) -> None:
        if not 0 <= sample <= 1:
            raise InputError(f"sample must be from 0 to 1, not {sample}.")
        store = self.run.store
        gpu = has_gpu()
        plan = frozen_plan(choose_run(store, study, None if audited in ("", "latest") else audited).stored)
        chosen = {task.key for task in sampled(plan, sample)}
        packed = {
            name: in_batches(
                name, [t for t in plan.tasks if on_gpu == (gpu and t.accelerated and t.key in chosen)], on_gpu
            )
            for name, on_gpu in AUDIT_LOOPS
        }
        batches = {batch: keys for loop in packed.values() for batch, keys in loop.items()}
        self._write("plan", audit_plan(plan, store))
        state = {"study": plan.study["name"], "run": plan.id, "batches": batches, "recomputed": sorted(chosen)}
        (self.run.folder / "batches.json").write(json_bytes(state))
        write_loops(packed, executor_input)

    def work(self, batch: str, device: str) -> None:
        (plan, batches) = self.run.planned()
        state = read_json(self.run.folder / "batches.json")
        tasks = [task for task in plan.tasks if task.key in set(batches[batch])]
        self._write(
            batch, audit_tasks(tasks, set(state["recomputed"]), self.run.store, Resources(device, memory_budget()))
        )

    def finish(self, study: str) -> bool:
        """Whether the audit passed. A batch that left no findings fails it."""
        if not (self.run.folder / "batches.json").is_file():
            push_audit(study.rpartition("/")[2].removesuffix(".yaml"), 1)
            raise InputError("the audit could not be planned: see the log of its plan step.")
        (plan, batches) = self.run.planned()
        findings = []
        for batch in ["plan", *batches]:
            if (file := self.run.folder / "findings" / f"{batch}.json").is_file():
                findings += [Finding(**finding) for finding in json.loads(file.read())]
            else:
                findings.append(Finding("recomputed", None, batch, "failed", "its pod ended without a result."))
        findings = list(dict.fromkeys(findings))
        for name, content in audit_files(plan, findings):
            (self.run.folder / name).write(content)
        return conclude(plan, findings, self.run.folder)

    def _write(self, batch: str, findings: list[Finding]) -> None:
        (self.run.folder / "findings" / f"{batch}.json").write(json_bytes(list(map(asdict, findings))))
