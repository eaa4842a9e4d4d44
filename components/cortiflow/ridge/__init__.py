"""Ridge and banded ridge regression with a penalty per target. docs/ridge.md has the algebra."""

from typing import TYPE_CHECKING, Any

from cortiflow.lazy import exports

if TYPE_CHECKING:
    from cortiflow.ridge.banded.estimator import BandedRidgeCV
    from cortiflow.ridge.estimators import RidgeCV

__all__ = ["BandedRidgeCV", "RidgeCV"]


def __getattr__(name: str) -> Any:
    module = "banded.estimator" if name == "BandedRidgeCV" else "estimators"
    return exports(f"{__name__}.{module}", __all__)(name)
