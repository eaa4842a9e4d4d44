"""Ridge and banded ridge regression with a penalty per target. docs/ridge.md has the algebra."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cortiflow.ridge.estimators import BandedRidgeCV, RidgeCV

__all__ = ["BandedRidgeCV", "RidgeCV"]


def __getattr__(name: str) -> Any:
    # Planning imports this package, and must not import torch.
    if name in __all__:
        from cortiflow.ridge import estimators

        return getattr(estimators, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
