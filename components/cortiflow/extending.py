"""The names that a package needs to add a feature kind or a dataset kind. Later releases keep them."""

from cortiflow.data.arrays import open_array
from cortiflow.data.dataset import Dataset, DatasetKind, ResponseFile, Scan, Subject
from cortiflow.data.model import Events, Samples
from cortiflow.data.settings import StudyPath
from cortiflow.data.stimuli import StimulusSet, read_stimuli
from cortiflow.errors import InputError, Problems
from cortiflow.features.base import Extracted, Needs, PlainFeature, Training
from cortiflow.features.inputs import FeatureInputs
from cortiflow.features.pictures import find_pictures, picture_reader
from cortiflow.store.locate import locate

__all__ = [
    "Dataset",
    "DatasetKind",
    "Events",
    "Extracted",
    "FeatureInputs",
    "InputError",
    "Needs",
    "PlainFeature",
    "Problems",
    "ResponseFile",
    "Samples",
    "Scan",
    "StimulusSet",
    "StudyPath",
    "Subject",
    "Training",
    "find_pictures",
    "locate",
    "open_array",
    "picture_reader",
    "read_stimuli",
]
