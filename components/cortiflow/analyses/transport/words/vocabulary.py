"""The words, categories or stimuli that describe directions in a feature space."""

from dataclasses import dataclass

import numpy as np

from cortiflow.array_types import Floats, Texts

_END_WORDS = 50
_NEAREST_WORDS = 10


@dataclass(frozen=True)
class Vocabulary:
    """Words with their places in a feature space."""

    words: Texts
    vectors: Floats
    """(words, features), scaled as the features of a model are."""

    def ends(self, axis: Floats) -> dict[str, list[tuple[str, float]]]:
        """The words at the `positive` and the `negative` end of an axis with their projections, outermost first.

        Parameters
        ----------
        axis : array of shape (n_features,)
        """
        projections = self.vectors @ axis.astype(self.vectors.dtype)
        order = np.argsort(projections, kind="stable")
        count = min(_END_WORDS, max(1, len(self.words) // 2))
        return {
            "positive": [(self.words[row], float(projections[row])) for row in order[::-1][:count]],
            "negative": [(self.words[row], float(projections[row])) for row in order[:count]],
        }

    def nearest(self, direction: Floats) -> list[str]:
        """The ten words of the highest cosine similarity, nearest first.

        Parameters
        ----------
        direction : array of shape (n_features,)
        """
        lengths = np.maximum(np.linalg.norm(self.vectors, axis=1), 1e-12)
        similarities = (self.vectors @ direction.astype(self.vectors.dtype)) / lengths
        return list(self.words[np.argsort(-similarities, kind="stable")[:_NEAREST_WORDS]])
