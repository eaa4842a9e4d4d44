"""Storing the betas of only some trials."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class KeptRows:
    """Takes the (trials, targets) betas of all trials, and writes those of the `kept` ones to `array`."""

    array: Any
    kept: NDArray[np.bool_]

    def __setitem__(self, index: tuple[slice, slice], betas: NDArray[Any]) -> None:
        self.array[index] = betas[self.kept]
