"""The list of dataset kinds."""

from cortiflow.data.dataset import DatasetKind
from cortiflow.datasets.arrays import Arrays
from cortiflow.datasets.bids.kind import Bids
from cortiflow.datasets.lebel import Lebel

DATASET_KINDS: tuple[type[DatasetKind], ...] = (Lebel, Bids, Arrays)
