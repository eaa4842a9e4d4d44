"""A label for one end of an axis by summarise-and-score (Singh et al., 2023)."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cortiflow.analyses.transport.words.chat import Chat, Conversation
from cortiflow.analyses.transport.words.function_words import FUNCTION_WORDS
from cortiflow.array_types import Floats

_SHOWN_WORDS = 40
_LABEL_WORDS = 4
_EXAMPLES = 20
_FEWEST_EXAMPLES = 3
_SUMMARY_TOKENS = 12
_LIST_TOKENS = 48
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
_THINKING = re.compile(r"(?s)<think>.*?</think>")
_WORD = r"[^\W\d_]+(?:['-][^\W\d_]+)*"


@dataclass(frozen=True)
class End:
    """One end of an axis, with its outermost words."""

    words: Sequence[str]
    direction: Floats
    """(features,): the axis, pointing to this end."""


@dataclass(frozen=True)
class Label:
    """The best summary of an `End`."""

    label: str | None
    """None if no round could be scored."""
    score: float
    """The related words' mean projection less the unrelated words'."""
    rounds: int
    """That could be scored."""


def label_ends(
    ends: Sequence[End], chat: Chat, embed: Callable[[list[str]], Floats], rounds: int, rng: np.random.Generator
) -> list[Label]:
    """Have a model sum up each end's words several times, and keep the summary that scores best.

    Parameters
    ----------
    ends : sequence of End
    chat : Chat
    embed : callable
        From words to their (n_words, n_features) vectors.
    rounds : int
        Summaries for each end. An answer that cannot be parsed costs its round.
    rng : numpy.random.Generator
        Chooses the words that each round shows.
    """
    prompts = []
    for end in ends:
        for _ in range(rounds):
            shown = ", ".join(rng.permutation(end.words)[:_SHOWN_WORDS])
            prompts.append(_turns(*_SUMMARY_EXAMPLES, _SUMMARISE.format(shown)))
    summaries = [parse_summary(answer) for answer in chat(prompts, _SUMMARY_TOKENS)]
    contrasts = _contrasts(list(dict.fromkeys(filter(None, summaries))), chat, embed)
    labels = []
    for number, end in enumerate(ends):
        own = summaries[number * rounds : (number + 1) * rounds]
        scored = [(float(contrasts[topic] @ end.direction), topic) for topic in own if topic in contrasts]
        score, best = max(scored, default=(np.nan, None))
        labels.append(Label(best, score, len(scored)))
    return labels


def _contrasts(topics: list[str], chat: Chat, embed: Callable[[list[str]], Floats]) -> dict[str, Floats]:
    """By topic, the mean vector of related words less that of unrelated ones, if the model lists enough of both."""
    requests = [_EXEMPLIFY.format(amount, topic) for topic in topics for amount in ("much", "nothing")]
    answers = chat([_turns(*_LIST_EXAMPLES, request) for request in requests], _LIST_TOKENS)
    contrasts = {}
    for number, topic in enumerate(topics):
        related = embed(parse_words(answers[2 * number]))
        unrelated = embed(parse_words(answers[2 * number + 1]))
        if min(len(related), len(unrelated)) >= _FEWEST_EXAMPLES:
            contrasts[topic] = related.mean(0) - unrelated.mean(0)
    return contrasts


def _turns(*texts: str) -> Conversation:
    return [{"role": ("user", "assistant")[number % 2], "content": text} for number, text in enumerate(texts)]


def parse_summary(answer: str) -> str | None:
    """At most four words: what is quoted or in bold, or follows a colon or "is", or else the first line.

    Parameters
    ----------
    answer : str
    """
    line = _THINKING.sub("", answer).strip().partition("\n")[0]
    marked = re.search(r'["“*]+([^"”*]+)["”*]', line)
    text = marked[1] if marked else re.split(r":|\b(?:is|are)\b", line.partition(". ")[0])[-1]
    words = re.findall(_WORD, text.lower())
    return " ".join(words) if 0 < len(words) <= _LABEL_WORDS and set(words) - FUNCTION_WORDS else None


def parse_words(answer: str) -> list[str]:
    """The items of a list, however it is numbered or separated. Sentences around it are left out.

    Parameters
    ----------
    answer : str
    """
    words = []
    for item in re.split(r"[,;\n]|\d+[.)]", _THINKING.sub("", answer).lower()):
        after_colon = item.rpartition(": ")[2].strip(" -*")
        without_gloss = re.split(r" [-(]", after_colon)[0]
        if len(found := re.findall(_WORD, without_gloss)) <= 2:
            words += [word for word in found if word not in FUNCTION_WORDS]
    return list(dict.fromkeys(words))[:_EXAMPLES]
