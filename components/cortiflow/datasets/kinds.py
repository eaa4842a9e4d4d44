"""The list of dataset kinds. It is in no task's key."""

from cortiflow.data.dataset import DatasetKind
from cortiflow.datasets.algonauts2025.kind import Algonauts2025
from cortiflow.datasets.arrays import Arrays
from cortiflow.datasets.bids.kind import Bids
from cortiflow.datasets.lebel import Lebel
from cortiflow.datasets.nsd.algonauts import Algonauts
from cortiflow.datasets.nsd.kind import Nsd
from cortiflow.plug_ins import Kinds

DATASET_KINDS = Kinds[DatasetKind](
    DatasetKind, "cortiflow.datasets", [Lebel, Nsd, Algonauts, Algonauts2025, Bids, Arrays]
)
