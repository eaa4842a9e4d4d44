"""The tasks that measure each subject's tuning without its noise, for the tests of `transport`."""

from dataclasses import replace

import numpy as np

from cortiflow.analyses.analysis import FittedStudy
from cortiflow.analyses.transport.group import Group
from cortiflow.analyses.transport.noise.artifacts import StoredBasis, StoredSignal
from cortiflow.analyses.transport.noise.basis import Room
from cortiflow.analyses.transport.noise.signal import N_DRAWS
from cortiflow.analyses.transport.stages.signal import (
    MOST_PARTS,
    PROJECTED_TARGETS,
    BasisInputs,
    BasisSettings,
    SignalInputs,
    SignalSettings,
    basis,
    signal,
)
from cortiflow.design.artifacts import Design
from cortiflow.planning.estimates import Estimate, estimate
from cortiflow.planning.fits import Fit
from cortiflow.store.location import Location

_MOST_DESIGNS = 32  # More add nothing to the components, and would have every signal measured again.
_OLD_GROUP = (
    "{} is from an earlier Cortiflow and does not say how noisy its members are, so there are no verdicts, "
    "variability maps, reliable axes or tests of categories. Run the group's study again, and use its new file."
)


class SignalTasks:
    """Adds the tasks of the stages `basis` and `signal`.

    Parameters
    ----------
    study : FittedStudy
    fits : list of Fit
        Each subject's, of the model whose weights are analysed.
    feature : str
        One of that model's feature spaces.
    """

    def __init__(self, study: FittedStudy, fits: list[Fit], feature: str) -> None:
        self.study = study
        self.fits = fits
        self.feature = feature
        survey = study.survey
        surveyed = fits[0].model
        self.tr = survey.dataset.tr
        self.n_delays = len(surveyed.delays)
        self.band = surveyed.model.features.index(feature)
        self.width = survey.first_needs(feature).width
        self.standardise = survey.standardises(surveyed.model, feature)
        self.other_widths = [survey.first_needs(name).width for name in surveyed.model.features if name != feature]
        self.room = Room.of(min(map(_fewest_samples, fits)), self.n_delays, self.other_widths)

    def add_basis(self, group: Location | None) -> StoredBasis | None:
        """Add the task that finds the components, unless a stored group has none.

        Parameters
        ----------
        group : Location or None
            The stored group's file, if the subjects are compared with one.
        """
        plan = self.study.plan
        settings = BasisSettings(tr=self.tr, standardise=self.standardise, most=self.room.components)
        storage = 8 * self.width * self.room.components
        if group:
            if Group.read(group).basis is None:
                self.study.survey.dataset.notes.append(_OLD_GROUP.format(group))
                return None
            inputs = BasisInputs(unscaled=[], rows=[], group=group)
            return plan.add(basis, settings, inputs, {}, estimate(64 * self.width**2, storage))

        by_design = {self._unscaled(fit).key: fit for fit in self.fits}  # Stimuli that subjects share count once.
        fits = list(by_design.values())[:_MOST_DESIGNS]
        inputs = BasisInputs(
            unscaled=[self._unscaled(fit) for fit in fits],
            rows=[plan.table(fit.fitted.rows) for fit in fits],
            group=None,
        )
        lengths = [fit.fitted.rows.n_train for fit in fits]
        cost = estimate(
            memory=48 * self.width**2 + 16 * max(lengths) * self.width,
            storage=storage,
            moved=4 * sum(lengths) * self.width,
            operations=4 * sum(lengths) * self.width**2 + 20 * self.width**3,
        )
        return plan.add(basis, settings, inputs, {}, cost)

    def add_signal(self, fit: Fit, shared: StoredBasis, seed: int) -> StoredSignal:
        """Add the task that measures one subject's signal.

        Parameters
        ----------
        fit : Fit
        shared : StoredBasis
        seed : int
            The subject's own.
        """
        plan = self.study.plan
        settings = SignalSettings(
            tr=self.tr,
            standardise=self.standardise,
            delays=fit.model.delays,
            other_components=self.room.others,
            seed=seed,
        )
        inputs = SignalInputs(
            basis=shared,
            design=fit.design(self.feature),
            unscaled=self._unscaled(fit),
            rows=plan.table(fit.fitted.rows),
            folds=plan.table(fit.model.folds),
            responses=fit.responses,
            others=fit.designs[: self.band] + fit.designs[self.band + 1 :],
        )
        return plan.add(signal, settings, inputs, fit.labels, self._signal_cost(fit))

    def _signal_cost(self, fit: Fit) -> Estimate:
        samples = fit.fitted.rows.n_train
        factor_bytes = 32 * samples * min(samples, max(self.other_widths, default=0) * self.n_delays)
        components = min(self.width, self.room.components)
        others = min(sum(self.other_widths) * self.n_delays, self.room.others * len(self.other_widths))
        regressors = components * self.n_delays + others
        draws = N_DRAWS * components**2
        values = samples * fit.fitted.n_targets
        per_sample = 20 * self.width + 56 * regressors + 160 * components + 24 * PROJECTED_TARGETS
        return estimate(
            memory=factor_bytes + 24 * draws + samples * per_sample,
            storage=4 * draws,
            moved=factor_bytes + 4 * values,
            operations=values * (2 * regressors + 4 * (MOST_PARTS + 2) * components) + 2 * samples * draws,
        )

    def _unscaled(self, fit: Fit) -> Design:
        """The design of the features in their own units, without delays."""
        plain = replace(fit.model, model=fit.model.model.model_copy(update={"standardise": False}), delays=[0])
        return self.study.models.add_design(fit.fitted, plain, self.feature)


def _fewest_samples(fit: Fit) -> int:
    """What is left of the training rows without their largest part."""
    sizes = np.bincount(fit.model.folds.fold % MOST_PARTS)
    return int(sizes.sum() - sizes.max())
