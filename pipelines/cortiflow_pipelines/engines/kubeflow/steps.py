"""What the pipeline's containers do. They find each other's state in the store, by Kubeflow's run id."""

import json
import os
import re
from dataclasses import asdict, dataclass
from pathlib import Path

from cortiflow.compute.budget import BUDGET_SHARE, format_size, memory_budget
from cortiflow.errors import InputError
from cortiflow.origin import Origin
from cortiflow.record import FailureRecord, RunRecord
from cortiflow.store.locate import locate
from cortiflow.store.location import Location
from cortiflow.store.store import Store, json_bytes, read_json
from cortiflow_pipelines import display
from cortiflow_pipelines.engines.kubeflow.batches import MOST_PODS_PER_STAGE, pack
from cortiflow_pipelines.engines.kubeflow.outcome import OUTCOME, Outcome
from cortiflow_pipelines.engines.running import freeze, plan_study, refuse
from cortiflow_pipelines.planning.plan import Plan, Task
from cortiflow_pipelines.planning.stages import STAGES
from cortiflow_pipelines.runs.destinations import RESULTS, claim_folder, find_folder
from cortiflow_pipelines.runs.metrics import push_metrics
from cortiflow_pipelines.runs.outputs import page_of, record_run, write_outputs
from cortiflow_pipelines.study.file import study_name
from cortiflow_pipelines.workers.failures import raise_failures
from cortiflow_pipelines.workers.pool import run_locally
from cortiflow_pipelines.workers.worker import Failure, Resources

_NO_RESULT = "its pod ended without a result: it passed its memory limit or timeout, or lost its node."


@dataclass(frozen=True)
class KubeflowRun:
    store: Store
    folder: Location

    @classmethod
    def open(cls, store: str, run: str) -> "KubeflowRun":
        if not store.lower().startswith("s3://"):
            raise InputError("the pipeline's store must be s3://...: pods share no other storage.")
        if not re.fullmatch(r"\w[\w.-]*", run):
            raise InputError(f"Kubeflow gave {run!r} as the run's id. This needs Kubeflow Pipelines 2.18.")
        opened = Store(locate(store))
        return cls(opened, opened.root / "kubeflow" / run)

    def plan(self, study: str, limits: dict[str, int], executor_input: str) -> None:
        """Freeze a plan, and give Kubeflow each loop's batch ids. `limits` are the pods' memory by stage."""
        try:
            gpu = has_gpu()
            plan, tables = plan_study(study, int(BUDGET_SHARE * min(limits["factorize"], limits["fit"])))
        except InputError as error:
            (self.folder / "problems.json").write(json_bytes(error.args))
            (self.folder / "label").write(refuse(study, error, self.store, None, self._results).encode())
            raise
        missing = freeze(plan, tables, self.store)
        find_folder(None, _origin(plan), self.store, self._results).mark_outdated(plan.id)
        packed = pack(missing, gpu)
        batches = {batch: keys for loop in packed.values() for batch, keys in loop.items()}
        state = {"study": plan.study["name"], "run": plan.id, "batches": batches}
        (self.folder / "batches.json").write(json_bytes(state))
        display.show_plan(plan, missing)
        _warn_of_size(missing, limits)
        write_loops(packed, executor_input)

    def work(self, batch: str, device: str) -> None:
        """Run those of a batch's tasks that the store still lacks.

        Bad input does not fail the pod, or later phases would not start for the other subjects. It fails `publish`.
        """
        plan, batches = self.planned()
        by_key = {task.key: task for task in plan.tasks}
        outcome = self.folder / "outcomes" / f"{batch}.json"
        outcome.write(json_bytes(None))
        failures: dict[str, Failure] = {}
        failed = {key for name in outcome.parent.names() for key in read_json(outcome.parent / name) or {}}
        lost = self.store.missing(failed)
        for task in plan.tasks if lost else []:
            lost |= set() if lost.isdisjoint(task.inputs.values()) else {task.key}
        for _ in range(2):  # Some Kubeflow releases ignore retries inside loops.
            failures = {key: failure for key, failure in failures.items() if failure.bad_input}
            missing = self.store.missing(batches[batch]) - failures.keys() - lost
            tasks = [by_key[key] for key in batches[batch] if key in missing]
            with display.task_progress(tasks) as progress:
                failures |= run_locally(tasks, self.store, Resources(device, memory_budget()), 1, progress)
        outcome.write(json_bytes({key: asdict(failure) for key, failure in failures.items()}))
        if not all(failure.bad_input for failure in failures.values()):
            raise_failures(list(dict.fromkeys(failures.values())))
        for failure in dict.fromkeys(failures.values()):
            display.say(f"Error: {failure.message}")
        display.say(f"{batch}: {len(set(batches[batch]) - lost - failures.keys())} task(s) done.")

    def publish(self, executor_input: str, page: str) -> None:
        """Write the run's tables, and hand Kubeflow's UI the headline scores and the report."""
        record = self._conclude()
        raise_failures(record.failures)
        _write_file(page, page_of(record, self.store))
        outputs = json.loads(executor_input)["outputs"]
        scores = outputs["artifacts"]["scores"]["artifacts"][0]
        metrics = {"name": scores.get("name", ""), "uri": scores["uri"], "metadata": _headline(record)}
        _write_file(outputs["outputFile"], json.dumps({"artifacts": {"scores": {"artifacts": [metrics]}}}))
        display.show_summary(record.summary, record.single_trials, record.fdr)

    def finish(self, study: str) -> None:
        """Record the outcome, whatever it was, and fail if the run did."""
        if (self.folder / "batches.json").is_file():
            record = self._conclude()
            plan, _ = self.planned()
            push_metrics(plan.label, self.store, record)
            outcome = Outcome.model_validate(record.model_dump(include=set(Outcome.model_fields)))
        else:
            problems = self.folder / "problems.json"
            causes = read_json(problems) if problems.is_file() else ["see the log of the plan step."]
            failures = [FailureRecord(message=f"plan: {cause}", bad_input=problems.is_file()) for cause in causes]
            outcome = Outcome(failures=failures)
            label = self.folder / "label"
            push_metrics(label.read().decode() if label.is_file() else study_name(study))
        (self.folder / OUTCOME).write(json_bytes(outcome.model_dump(mode="json", exclude_unset=True)))
        raise_failures(outcome.failures)
        results = find_folder(None, _origin(plan), self.store, self._results)
        display.say(f"Run {record.id} succeeded. Results are in {results}")

    def planned(self) -> tuple[Plan, dict[str, list[str]]]:
        state = read_json(self.folder / "batches.json")
        plan = read_json(self.store.run_folder(state["study"], state["run"]) / "plan.json")
        return Plan.model_validate(plan), state["batches"]

    @property
    def _results(self) -> Location:
        return self.store.root / RESULTS

    def _conclude(self) -> RunRecord:
        plan, batches = self.planned()
        recorded = plan.folder(self.store) / "run.json"
        if (self.folder / "published").is_file():
            return RunRecord.from_json(read_json(recorded), str(recorded))
        planned = {key for keys in batches.values() for key in keys}
        record = record_run(plan, self.store, planned, self._failures(plan, batches, self.store.missing(planned)))
        if record.state == "succeeded":
            origin = _origin(plan)
            write_outputs(record, origin, self.store, claim_folder(None, origin, self.store, self._results))
            (self.folder / "published").write(b"")
        return record

    def _failures(self, plan: Plan, batches: dict[str, list[str]], missing: set[str]) -> dict[str, Failure]:
        by_key = {task.key: task for task in plan.tasks}
        failures: dict[str, Failure] = {}
        for name in (self.folder / "outcomes").names():
            outcome = read_json(self.folder / "outcomes" / name)
            failures |= {key: Failure(**failure) for key, failure in (outcome or {}).items() if key in missing}
            lost = [key for key in batches[name.removesuffix(".json")] if key in missing]
            if outcome is None and lost:
                failures[lost[0]] = Failure(f"{by_key[lost[0]]}: {_NO_RESULT}", False)
        if missing and not failures:
            first = next(task for task in plan.tasks if task.key in missing)
            failures[first.key] = Failure(f"{first}: its pod never started. See the run's events.", False)
        return failures


def _origin(plan: Plan) -> Origin:
    return plan.origin or Origin.of_plan(plan.model_dump())


def has_gpu() -> bool:
    device = os.environ.get("CORTIFLOW_DEVICE", "cpu").strip().lower()
    if device not in ("cpu", "cuda"):
        raise InputError(f"the cluster's CORTIFLOW_DEVICE must be cpu or cuda, not '{device}'.")
    return device == "cuda"


def write_loops(packed: dict[str, dict[str, list[str]]], executor_input: str) -> None:
    for name, output in json.loads(executor_input)["outputs"]["parameters"].items():
        _write_file(output["outputFile"], json.dumps(list(packed[name])))


def _warn_of_size(tasks: list[Task], limits: dict[str, int]) -> None:
    for name in STAGES:
        own = [task for task in tasks if task.stage == name]
        if len(own) > 10 * MOST_PODS_PER_STAGE:
            display.say(
                f"Warning: {len(own):,} {name} tasks share at most {MOST_PODS_PER_STAGE} pods, "
                "to stay within Kubernetes' size limits."
            )
        if (need := max((task.estimate.memory for task in own), default=0)) > limits[name]:
            display.say(
                f"Warning: a {name} task may need {format_size(need)}, but its pod has {format_size(limits[name])}. "
                f"Compile the pipeline with --pod-memory {name}=SIZE."
            )


def _headline(record: RunRecord) -> dict[str, float]:
    """Per model rather than per subject, so that runs of a growing cohort can be compared in the UI."""
    metrics: dict[str, float] = {"subjects": len(record.dataset.counts)}
    metrics["tasks computed"] = sum(task.status == "computed" for task in record.tasks)
    for model in record.study["models"]:
        rows = [row for row in record.summary if row.model == model and row.scored_targets]
        if rows:
            metrics[f"{model}: mean r"] = sum(row.mean_r or 0 for row in rows) / len(rows)
            metrics[f"{model}: max r"] = max(row.max_r or 0 for row in rows)
            metrics[f"{model}: significant targets"] = sum(row.significant_targets for row in rows)
    return metrics


def _write_file(path: str, text: str) -> None:
    locate(Path(path)).write(text.encode())
