"""Single-trial betas by the method of GLMsingle (Prince et al., 2022). docs/single-trials.md describes it."""

from typing import TYPE_CHECKING

from cortiflow.lazy import exports

if TYPE_CHECKING:
    from cortiflow.glmsingle.fitting import SingleTrials, fit_single_trials

__all__ = ["SingleTrials", "fit_single_trials"]
__getattr__ = exports("cortiflow.glmsingle.fitting", __all__)
