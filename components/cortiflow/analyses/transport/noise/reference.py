"""The signal that a subject is set against: the others', in which those who stand out count for less.

Otherwise one unusual member would make all the rest unusual, for lacking that member's tuning.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from operator import add

import numpy as np

from cortiflow.analyses.transport.noise.basis import Basis
from cortiflow.analyses.transport.noise.difference import Difference
from cortiflow.analyses.transport.noise.signal import N_DRAWS, Signal, largest_errors
from cortiflow.array_types import Floats

Members = Callable[[int], Iterator[Signal]]
"""Yields each member's signal with so many draws, so that only one need be held."""

_PENALTIES = (1 / 16, 1 / 4, 1, 4)
_FINE_ENOUGH = 0.02  # of the variance
_PILOT_DRAWS = 50
_MOST_ROUNDS = 6
_SETTLED = 0.1  # of a weight


@dataclass(frozen=True)
class Reference:
    """A group's signal."""

    signal: Signal
    """The members' signals, shrunk, weighted and summed."""
    shrinkage: Floats
    """(components,): what every subject's weights are multiplied by."""
    weights: Floats
    """(members,): how much each counts."""

    @classmethod
    def of(cls, members: Members, basis: Basis) -> "Reference":
        """Choose the shrinkage and the members' weights, and sum their signals.

        Parameters
        ----------
        members : callable
            From a number of draws to the members' signals. It is called several times.
        basis : Basis
        """
        shrinkage = _shrinkage(members, basis)

        def shrunk(n_draws: int) -> Iterator[Signal]:
            return (member.scaled(shrinkage) for member in members(n_draws))

        weights = _weights(shrunk)
        return cls(_summed(shrunk(N_DRAWS), weights), shrinkage, weights)

    def leading(self, count: int) -> "Reference":
        """The reference on the first components.

        Parameters
        ----------
        count : int
        """
        return Reference(self.signal.scaled(np.ones(count)), self.shrinkage[:count], self.weights)

    def against(self, own: Signal, member: int | None) -> Difference | None:
        """The difference of a member from the rest, or of someone else from all. None if either side has no signal.

        Parameters
        ----------
        own : Signal
            As it was measured, not shrunk.
        member : int or None
            The subject's place in the group; None for someone else.
        """
        return _difference(own.scaled(self.shrinkage), self.signal, 0 if member is None else self.weights[member])

    def relative_strength(self, own: Signal, member: int | None) -> float:
        """The subject's signal-to-noise ratio over the others' mean; NaN if they have no signal.

        Parameters
        ----------
        own : Signal
            As it was measured, not shrunk.
        member : int or None
            The subject's place in the group; None for someone else.
        """
        is_member = member is not None
        others = (self.signal.strength - is_member * own.strength) / (len(self.weights) - is_member)
        return own.strength / others if others > 0 else np.nan


def _shrinkage(members: Members, basis: Basis) -> Floats:
    """That of the least penalty at which the median member's errors are small, or else of the largest."""
    candidates = [basis.gains(penalty) / basis.gains() for penalty in _PENALTIES]
    fine = []
    for member in members(_PILOT_DRAWS):
        fine.append([_is_fine(member.scaled(gains)) for gains in candidates])
    enough = np.flatnonzero(np.mean(fine, axis=0) >= 0.5)
    return candidates[enough[0] if len(enough) else -1]


def _is_fine(signal: Signal) -> bool:
    return bool(largest_errors(signal.errors).mean() < _FINE_ENOUGH * signal.covariance.trace())


def _weights(members: Members) -> Floats:
    """1, unless a member's difference from the rest is beyond both their own noise and the median member's.

    Then it falls in proportion to that difference. So at least half of the members count in full.
    """
    weights = np.ones(sum(1 for _ in members(1)))
    for _ in range(_MOST_ROUNDS):
        everyone = _summed(members(_PILOT_DRAWS), weights)
        found = np.zeros(len(weights))
        of_noise = np.zeros(len(weights))
        for number, member in enumerate(members(_PILOT_DRAWS)):
            if difference := _difference(member, everyone, weights[number]):
                found[number] = difference.largest
                of_noise[number] = difference.largest_of_noise.max()
        allowed = np.maximum(of_noise, np.quantile(found, 0.5, method="lower"))
        before = weights
        weights = np.divide(allowed, found, out=np.ones_like(found), where=found > allowed)
        if np.allclose(weights, before, rtol=_SETTLED):
            break
    return weights


def _summed(signals: Iterator[Signal], weights: Floats) -> Signal:
    return reduce(add, map(Signal.weighted, signals, weights))


def _difference(own: Signal, everyone: Signal, weight: float) -> Difference | None:
    others = everyone + own.weighted(-weight)
    return Difference(own, others) if min(own.covariance.trace(), others.covariance.trace()) > 0 else None
