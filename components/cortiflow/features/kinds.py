"""The list of feature kinds. It is in no task's key."""

from cortiflow.features.array import Array
from cortiflow.features.audio import Audio
from cortiflow.features.base import FeatureKind
from cortiflow.features.language_model import LanguageModel
from cortiflow.features.motion_energy import MotionEnergy
from cortiflow.features.multihot import Multihot
from cortiflow.features.spectrogram import Spectrogram
from cortiflow.features.speech import Speech
from cortiflow.features.text import Text
from cortiflow.features.vision import Vision
from cortiflow.features.vision_text import VisionText
from cortiflow.features.word_embedding import WordEmbedding
from cortiflow.plug_ins import Kinds

FEATURE_KINDS = Kinds[FeatureKind](
    FeatureKind,
    "cortiflow.features",
    [WordEmbedding, Speech, LanguageModel, Multihot, Vision, Text, VisionText, Spectrogram, Audio, MotionEnergy, Array],
)
