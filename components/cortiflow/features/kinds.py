"""The list of feature kinds."""

from cortiflow.features.array import Array
from cortiflow.features.language_model import LanguageModel
from cortiflow.features.multihot import Multihot
from cortiflow.features.speech import Speech
from cortiflow.features.text import Text
from cortiflow.features.vision import Vision
from cortiflow.features.vision_text import VisionText
from cortiflow.features.word_embedding import WordEmbedding

AnyFeature = WordEmbedding | Speech | LanguageModel | Multihot | Vision | Text | VisionText | Array
