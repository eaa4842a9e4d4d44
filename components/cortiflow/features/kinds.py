"""The list of feature kinds."""

from cortiflow.features.array import Array
from cortiflow.features.speech import Speech
from cortiflow.features.word_embedding import WordEmbedding

AnyFeature = WordEmbedding | Speech | Array
