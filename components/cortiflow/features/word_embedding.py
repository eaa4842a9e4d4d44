"""A fixed vector for each word."""

from contextlib import ExitStack
from typing import Literal

import numpy as np
from pydantic import ValidationInfo, field_validator

from cortiflow.data.dataset import Dataset, StimulusSet
from cortiflow.data.model import Tokens
from cortiflow.data.settings import absolute
from cortiflow.errors import InputError, listing
from cortiflow.features.base import Extracted, FeatureKind, Needs, count_tokens
from cortiflow.features.lexicon import HUB_PREFIX, LexiconSource, find_lexicon, look_up
from cortiflow.task import Job

_ENGLISH1000 = "english1000"
_FEWEST_KNOWN, _USUALLY_KNOWN = 0.05, 0.8


class WordEmbedding(FeatureKind):
    kind: Literal["word_embedding"] = "word_embedding"
    source: str = _ENGLISH1000
    """`english1000`, `hf:MODEL` or `hf:MODEL@REVISION`, or a file: HDF5, or word2vec or GloVe text."""

    @field_validator("source")
    @classmethod
    def _resolve(cls, source: str, info: ValidationInfo) -> str:
        if source.lower() == _ENGLISH1000:
            return _ENGLISH1000
        if source.lower().startswith(HUB_PREFIX):
            return HUB_PREFIX + source[len(HUB_PREFIX) :].strip()
        return absolute(source, info)

    def needs(self, stimuli: StimulusSet, dataset: Dataset) -> Needs:
        n_events = count_tokens(stimuli)
        if not n_events and not stimuli.transcripts:
            raise InputError(f"word embeddings need a column 'text' or 'transcript' in {stimuli.described_in}.")
        lexicon = self._lexicon(dataset)
        extractor = self.model_copy(update={"source": ""})
        return Needs(extractor, lexicon.width, n_events, transcripts=True, lexicon=lexicon)

    def _lexicon(self, dataset: Dataset) -> LexiconSource:
        if self.source not in dataset.found:
            if self.source == _ENGLISH1000 and _ENGLISH1000 not in dataset.resources:
                raise InputError("english1000 comes with ds003020. Set 'source' to the path of english1000sm.hf5.")
            dataset.found[self.source] = find_lexicon(str(dataset.resources.get(self.source, self.source)))
        lexicon: LexiconSource = dataset.found[self.source]
        return lexicon

    def extract(self, job: Job, stack: ExitStack) -> Extracted:
        words = Tokens.from_table(job.inputs["stimuli"].table("words"))
        distinct, index = np.unique(words.text, return_inverse=True)
        vectors, known = look_up(job.inputs["lexicon"], distinct.tolist())
        share = float(known[index].mean()) if len(index) else 1.0
        lacking = f"the embedding knows {share:.0%} of the words; it lacks {listing(distinct[~known])}."
        if share < _FEWEST_KNOWN:
            raise InputError(lacking)
        job.output.attributes.update(known_share=share, note=lacking if share < _USUALLY_KNOWN else None)
        return Extracted(words.events, vectors.shape[1], lambda rows: vectors[index[rows]])
