"""A label for one end of an axis by summarise-and-score (Singh et al., 2023)."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np

from cortiflow.analyses.transport.words.chat import Chat, Conversation
from cortiflow.analyses.transport.words.function_words import FUNCTION_WORDS
from cortiflow.array_types import Floats

_SHOWN_WORDS = 40
_LABEL_WORDS = 4
_EXAMPLES = 20
_FEWEST_EXAMPLES = 3
_SUMMARISE = "Words: {}\n\nWhich topic do most of these words share? Reply with the topic alone, in one to four words."
_EXEMPLIFY = 'List twenty everyday words that have {} to do with "{}". Reply with single words, separated by commas.'
# Small models follow an example where they ignore an instruction.
_SUMMARY_EXAMPLES = [
    *(_SUMMARISE.format("rain, cloudy, thunder, spoon, wind, frost, sunny, storm"), "weather"),
    *(_SUMMARISE.format("violin, drum, melody, choir, ladder, rhythm, piano, song"), "music"),
]
_LIST_EXAMPLES = [
    *(_EXEMPLIFY.format("much", "weather"), "rain, cloud, thunder, wind, frost, sun, storm, snow, fog, heat, breeze"),
    *(_EXEMPLIFY.format("nothing", "weather"), "spoon, lawyer, piano, seven, uncle, shoe, tiger, bread, door, angry"),
]
_WORD = r"[^\W\d_]+(?:['-][^\W\d_]+)*"


@dataclass(frozen=True)
class End:
    words: Sequence[str]
    direction: Floats
    """The axis, pointing to this end."""


@dataclass(frozen=True)
class Label:
    label: str | None
    score: float
    """The related words' mean projection less the unrelated words'."""
    rounds: int
    """That could be scored."""


def label_ends(
    ends: Sequence[End], chat: Chat, embed: Callable[[list[str]], Floats], rounds: int, rng: np.random.Generator
) -> list[Label]:
    """`embed` gives words' vectors. An answer that cannot be parsed costs its round."""
    shown = [", ".join(rng.permutation(end.words)[:_SHOWN_WORDS]) for end in ends for _ in range(rounds)]
    summaries = list(
        map(parse_summary, chat([_turns(*_SUMMARY_EXAMPLES, _SUMMARISE.format(words)) for words in shown], 12))
    )
    topics = list(dict.fromkeys(filter(None, summaries)))
    requests = [_EXEMPLIFY.format(amount, topic) for topic in topics for amount in ("much", "nothing")]
    answers = iter(chat([_turns(*_LIST_EXAMPLES, request) for request in requests], 48))
    contrasts = {}
    for topic in topics:
        related, unrelated = (embed(parse_words(answer)) for answer in islice(answers, 2))
        if min(len(related), len(unrelated)) >= _FEWEST_EXAMPLES:
            contrasts[topic] = related.mean(0) - unrelated.mean(0)
    labels = []
    for number, end in enumerate(ends):
        own = summaries[number * rounds : (number + 1) * rounds]
        scored = [(float(contrasts[topic] @ end.direction), topic) for topic in own if topic in contrasts]
        labels.append(Label(max(scored)[1], max(scored)[0], len(scored)) if scored else Label(None, np.nan, 0))
    return labels


def _turns(*texts: str) -> Conversation:
    return [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in enumerate(texts)]


def parse_summary(answer: str) -> str | None:
    """At most four words: what is quoted or in bold, or follows a colon or "is", or else the first line."""
    line = re.sub(r"(?s)<think>.*?</think>", "", answer).strip().partition("\n")[0]
    marked = re.search(r'["“*]+([^"”*]+)["”*]', line)
    text = marked[1] if marked else re.split(r":|\b(?:is|are)\b", line.partition(". ")[0])[-1]
    words = re.findall(_WORD, text.lower())
    return " ".join(words) if 0 < len(words) <= _LABEL_WORDS and set(words) - FUNCTION_WORDS else None


def parse_words(answer: str) -> list[str]:
    """The items of a list, however it is numbered or separated. Sentences around it are left out."""
    items = re.split(r"[,;\n]|\d+[.)]", re.sub(r"(?s)<think>.*?</think>", "", answer).lower())
    found = (re.findall(_WORD, re.split(r" [-(]", item.rpartition(": ")[2].strip(" -*"))[0]) for item in items)
    words = (word for own in found if len(own) <= 2 for word in own if word not in FUNCTION_WORDS)
    return list(dict.fromkeys(words))[:_EXAMPLES]
