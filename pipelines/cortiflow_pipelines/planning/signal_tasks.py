"""The tasks that measure each subject's tuning without its noise, for the tests of `transport`."""

from dataclasses import replace
from typing import Any

import numpy as np

from cortiflow.analyses.analysis import FittedStudy
from cortiflow.analyses.transport.group import Group
from cortiflow.analyses.transport.noise.basis import Room
from cortiflow.analyses.transport.noise.signal import N_DRAWS
from cortiflow.analyses.transport.stages.signal import MOST_PARTS, PROJECTED_TARGETS, BasisSettings, SignalSettings
from cortiflow.planning.estimates import estimate
from cortiflow.planning.fits import Fit, Member
from cortiflow.store.location import Location
from cortiflow_pipelines.planning.untyped import UntypedGraph, series

_MOST_DESIGNS = 32  # More add nothing to the components, and would have every signal measured again.
_OLD_GROUP = (
    "{} is from an earlier Cortiflow and does not say how noisy its members are, so there are no verdicts, "
    "variability maps, reliable axes or tests of categories. Run the group's study again, and use its new file."
)


class SignalTasks:
    """A method per stage, which adds that stage's task and returns its key."""

    def __init__(self, study: FittedStudy, model: str, feature: str, members: list[Member]) -> None:
        self.study = study
        self.models = study.models
        self.model = model
        self.feature = feature
        self.survey = study.survey
        self.graph = UntypedGraph(study.plan)
        self.fits = [member.fits[model] for member in members]
        surveyed = self.fits[0].model
        self.n_delays = len(surveyed.delays)
        self.features = surveyed.model.features
        self.width = self.survey.first_needs(feature).width
        self.standardise = self.survey.standardises(surveyed.model, feature)
        self.other_widths = [self.survey.first_needs(name).width for name in self.features if name != feature]
        parts = [np.bincount(fit.model.folds.fold % MOST_PARTS) for fit in self.fits]
        fewest_samples = min(int(sizes.sum() - sizes.max()) for sizes in parts)
        self.room = Room.of(fewest_samples, self.n_delays, self.other_widths)

    def basis(self, group: Location | None) -> Any:
        """None if the stored `group` has none."""
        settings = BasisSettings(tr=self.survey.dataset.tr, standardise=self.standardise, most=self.room.components)
        size = 8 * self.width * self.room.components
        if group:
            if Group.read(group).basis is None:
                self.survey.dataset.notes.append(_OLD_GROUP.format(group))
                return None
            return self.graph.add("basis", settings, {}, estimate(64 * self.width**2, size), {}, {"group": group})
        distinct = list({self._unscaled(fit): fit.fitted.rows for fit in self.fits}.items())[:_MOST_DESIGNS]
        inputs = series("unscaled", (key for key, _ in distinct))
        inputs |= series("rows", (self.graph.table(rows) for _, rows in distinct))
        lengths = [rows.n_train for _, rows in distinct]
        cost = estimate(
            48 * self.width**2 + 16 * max(lengths) * self.width,
            size,
            4 * sum(lengths) * self.width,
            4 * sum(lengths) * self.width**2 + 20 * self.width**3,
        )
        return self.graph.add("basis", settings, {}, cost, inputs)

    def signal(self, member: Member, basis: str, seed: int) -> Any:
        fit = member.fits[self.model]
        settings = SignalSettings(
            tr=self.survey.dataset.tr,
            standardise=self.standardise,
            band=self.features.index(self.feature),
            delays=fit.model.delays,
            other_components=self.room.others,
            seed=seed,
        )
        inputs = {
            "basis": basis,
            "design": fit.design(self.feature),
            "unscaled": self._unscaled(fit),
            "rows": self.graph.table(fit.fitted.rows),
            "folds": self.graph.table(fit.model.folds),
            "responses": fit.responses,
        }
        if self.other_widths:
            inputs["factors"] = fit.factorize
        factor_bytes = fit.model.cost.factor_bytes * bool(self.other_widths)
        samples = fit.fitted.rows.n_train
        components = min(self.width, self.room.components)
        regressors = (components + sum(self.other_widths)) * self.n_delays
        regressors = min(regressors, components * self.n_delays + self.room.others * len(self.other_widths))
        draws = N_DRAWS * components**2
        values = samples * fit.fitted.n_targets
        per_sample = 20 * self.width + 56 * regressors + 160 * components + 24 * PROJECTED_TARGETS
        cost = estimate(
            factor_bytes + 24 * draws + samples * per_sample,
            4 * draws,
            factor_bytes + 4 * values,
            values * (2 * regressors + 4 * (MOST_PARTS + 2) * components) + 2 * samples * draws,
        )
        return self.graph.add("signal", settings, fit.labels, cost, inputs)

    def _unscaled(self, fit: Fit) -> Any:
        """The design of the features in their own units, without delays."""
        plain = replace(fit.model, model=fit.model.model.model_copy(update={"standardise": False}), delays=[0])
        return self.models.add_design(fit.fitted, plain, self.feature)
