"""Choosing the form of the solver from the problem's shape, and what each form costs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from cortiflow.compute.budget import format_size
from cortiflow.errors import InputError
from cortiflow.ridge.grid import Grid, rays, sampled_rays

Form = Literal["primal", "kernel", "himalaya"]

WIDEST_NARROW_BAND = 1024
_MOST_FEATURES_OF_NARROW_BANDS = 4096
_TYPICAL_TARGETS = 20_000  # not the real count, so that every shard and subject gets the same form
_EIGH = 20  # an eigendecomposition of order n takes as long as this many n³ float32 operations
_CALL = 1e7  # and one small step of a Python loop as long as this many


@dataclass(frozen=True)
class Cost:
    """Work in float32 operations, and memory in bytes."""

    form: Form
    setup_work: float
    """Done once, by `factorize`."""
    target_work: float
    """Done for each target."""
    factor_bytes: float
    """Held throughout."""
    scratch_bytes: float
    """Held besides, while factorising."""
    target_bytes: float
    """Held besides, for each target of a tile."""
    last_resort: bool = False
    """Chosen only if no other form fits in memory."""

    @property
    def least_memory(self) -> int:
        """The bytes without which it cannot run."""
        return int(self.factor_bytes + max(self.scratch_bytes, self.target_bytes))


def uses_kernel(n_samples: int, n_features: int) -> bool:
    """Whether a band's components come from its samples × samples kernel.

    Parameters
    ----------
    n_samples, n_features : int
    """
    return n_features > 0.8 * n_samples


def costs(n: int, widths: Sequence[int], held: Sequence[int], grids: Sequence[Grid]) -> list[Cost]:
    """The cost of each form that can fit a problem of this shape.

    Parameters
    ----------
    n : int
        The number of training samples.
    widths : sequence of int
        Each band's number of features.
    held : sequence of int
        How many samples each fold leaves out.
    grids : sequence of array of shape (penalties,)
        One per band. Only their sizes and ratios matter.
    """
    ranks = [min(n, width) for width in widths]
    orders = [n if uses_kernel(n, width) else width for width in widths]
    setup = sum(_EIGH * m**3 + 4.0 * n * m * width for m, width in zip(orders, widths, strict=True))
    kept = sum(4.0 * n * m + 8 * m * m * (m < n) for m in orders)
    scratch = 16.0 * n * sum(orders) + 16 * max(orders) ** 2
    p = sum(ranks)
    n_folds = len(held)
    n_held = sum(held)
    found = []

    if len(widths) == 1 or min(ranks) <= WIDEST_NARROW_BAND or max(ranks) * len(ranks) < n:
        paths = len(rays(grids)) * (n_folds + 1)
        if len(widths) <= 2 or p <= min(_MOST_FEATURES_OF_NARROW_BANDS, 2 * n):
            found.append(
                Cost(
                    "primal",
                    setup + 4.0 * n_held * p**2 + paths * ((_EIGH + 8) * p**3 + _CALL),
                    2.0 * n_held * p + paths * (6 * p**2 + _CALL / 1000),
                    kept + 4.0 * n_held * p + 9 * paths * p**2,
                    scratch + 64 * p**2,
                    4.0 * (6 * n + (n_folds + 8) * p) + 16 * len(grids[0]) * len(rays(grids)),
                    last_resort=len(widths) <= 2 and max(widths) >= n,
                )
            )
    if len(widths) == 1 or (len(widths) == 2 and found):
        wide = list(widths).index(max(widths))
        r = orders[wide]
        q = p - ranks[wide]
        n_alphas = len(grids[wide])
        blocks = sum(float(size) ** 2 for size in held)
        steps = n_alphas * n_folds
        found.append(
            Cost(
                "kernel",
                setup + blocks * (12 * r + 6 * n_alphas * max(held)) + steps * ((_EIGH + 8) * q**3 + _CALL),
                2.0 * r * (n + 3 * n_held)
                + n_alphas * (2 * blocks + 4 * n_held * q + 2 * r * q)
                + steps * (6 * q**2 + _CALL / 1000),
                kept + 4 * n_alphas * (blocks + n_held * q) + 9 * steps * q**2,
                scratch + 16 * n_alphas * (max(held) ** 2 + n * q),
                4.0 * (6 * n + 12 * r + 8 * n_alphas * max(held) + n_alphas * (q + 4 * len(grids[-1]))),
            )
        )
    if len(widths) > 2 or not found:
        m = min(n, p)
        n_rays = len(sampled_rays(grids))
        n_alphas = max(map(len, grids))
        found.append(
            Cost(
                "himalaya",
                setup + n_rays * n_folds * (_EIGH * n * m**2 + 2.0 * n_alphas * max(held) * n * m + _CALL),
                2.0 * n_rays * n_alphas * n_held * n,
                kept,
                scratch + 4.0 * (len(widths) + 8) * n * m + 8 * n_alphas * sum(size**2 for size in held),
                4.0 * (8 * n + 8 * p + n_alphas * n_folds),
                last_resort=True,
            )
        )
    return found


def choose_form(options: Sequence[Cost], memory: int, form: str = "auto") -> Cost:
    """The named form, or the quickest that fits in memory.

    Parameters
    ----------
    options : sequence of Cost
        As `costs` gives them.
    memory : int
        The budget in bytes.
    form : {"auto", "primal", "kernel", "himalaya"}, default="auto"

    Raises
    ------
    InputError
        If none fits, or the named form is not among the options.
    """
    allowed = [cost for cost in options if form in ("auto", cost.form)]
    if not allowed:
        names = ", ".join(cost.form for cost in options)
        raise InputError(f"form must be one of auto, {names} for these bands, not {form!r}.")
    fitting = [cost for cost in allowed if cost.least_memory <= memory]
    if not fitting:
        least = min(cost.least_memory for cost in allowed)
        raise InputError(
            f"the fit needs about {format_size(least)} of memory, but the budget is {format_size(memory)} for arrays. "
            "Raise the memory setting, or use fewer features or penalties."
        )
    return min(fitting, key=lambda cost: (cost.last_resort, cost.setup_work + _TYPICAL_TARGETS * cost.target_work))
