"""The words, categories or stimuli that describe directions in a feature space."""

from dataclasses import dataclass

import numpy as np

from cortiflow.array_types import Floats, Texts

END_WORDS = 50
_NEAREST_WORDS = 10


@dataclass(frozen=True)
class Vocabulary:
    words: Texts
    vectors: Floats
    """(words, features), scaled as the features of a model are."""

    def ends(self, axis: Floats) -> dict[str, list[tuple[str, float]]]:
        """The words at the `positive` and `negative` end with their projections, outermost first."""
        projections = self.vectors @ axis
        order = np.argsort(projections, kind="stable")
        count = min(END_WORDS, max(1, len(self.words) // 2))
        sides = {"positive": order[::-1][:count], "negative": order[:count]}
        return {end: [(self.words[n], float(projections[n])) for n in rows] for end, rows in sides.items()}

    def nearest(self, direction: Floats) -> list[str]:
        """By cosine similarity."""
        lengths = np.maximum(np.linalg.norm(self.vectors, axis=1), 1e-12)
        return list(self.words[np.argsort(-(self.vectors @ direction) / lengths, kind="stable")[:_NEAREST_WORDS]])
