"""Ridge and banded ridge regression with a penalty per target. docs/ridge.md has the algebra."""

from typing import TYPE_CHECKING

from cortiflow.lazy import exports

if TYPE_CHECKING:
    from cortiflow.ridge.estimators import BandedRidgeCV, RidgeCV

__all__ = ["BandedRidgeCV", "RidgeCV"]
__getattr__ = exports("cortiflow.ridge.estimators", __all__)
