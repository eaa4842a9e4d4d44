"""The list of dataset kinds."""

from cortiflow.data.dataset import DatasetKind
from cortiflow.datasets.arrays import Arrays
from cortiflow.datasets.bids.kind import Bids
from cortiflow.datasets.lebel import Lebel
from cortiflow.datasets.nsd.algonauts import Algonauts
from cortiflow.datasets.nsd.kind import Nsd

DATASET_KINDS: tuple[type[DatasetKind], ...] = (Lebel, Nsd, Algonauts, Bids, Arrays)
