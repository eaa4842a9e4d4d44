"""The phones of English in the alphabets that aligners write, as the 39 phonemes of ARPAbet."""
# ruff: noqa: RUF001

import re
import unicodedata
from collections.abc import Callable, Sequence

# Each phoneme's allophones and regional variants in IPA. The Montreal Forced Aligner writes the dental stops for "th".
_IN_IPA = {
    "AA": "ɑ ɒ a",
    "AE": "æ",
    "AH": "ʌ ə ɐ",
    "AO": "ɔ",
    "AW": "aʊ aw",
    "AY": "aɪ aj",
    "B": "b",
    "CH": "tʃ ʧ",
    "D": "d ɖ",
    "DH": "ð d̪",
    "EH": "ɛ eə ɛə",
    "ER": "ɝ ɚ ɜ ɹ̩",
    "EY": "eɪ ej e",
    "F": "f",
    "G": "ɡ g ɟ",
    "HH": "h ɦ ç",
    "IH": "ɪ ɨ ᵻ ɪə",
    "IY": "i",
    "JH": "dʒ ʤ",
    "K": "k c",
    "L": "l ɫ ʎ",
    "M": "m ɱ",
    "N": "n ɲ ɾ̃",
    "NG": "ŋ",
    "OW": "oʊ ow əʊ əw o",
    "OY": "ɔɪ ɔj",
    "P": "p",
    "R": "ɹ r ɻ",
    "S": "s",
    "SH": "ʃ",
    "T": "t ʈ ɾ ʔ",
    "TH": "θ t̪",
    "UH": "ʊ ʊə",
    "UW": "u ʉ",
    "V": "v ʋ",
    "W": "w ʍ",
    "Y": "j",
    "Z": "z",
    "ZH": "ʒ",
}
PHONEMES = list(_IN_IPA)
_OF_IPA = {
    unicodedata.normalize("NFD", phone): phoneme for phoneme, phones in _IN_IPA.items() for phone in phones.split()
}
_OF_TIMIT = {"AX": "AH", "AX-H": "AH", "AXR": "ER", "IX": "IH", "UX": "UW", "DX": "T", "Q": "T", "HV": "HH"}
_OF_TIMIT |= {"EL": "L", "EM": "M", "EN": "N", "NX": "N", "ENG": "NG"}
_SAMPA_AS_IPA = str.maketrans("AQ{V@6OE3IUDTSZN4?R", "ɑɒæʌəɐɔɛɜɪʊðθʃʒŋɾʔɹ", ":\"%'=`\\")
_POSITION_OR_STRESS = re.compile(r"\d*(_[BIES])?$")  # Kaldi adds where in its word a phone is.
# Pauses, noises, and TIMIT's closures before a stop.
_MARK = re.compile(
    r"[\[<{(+].*[\]>})+]|[#_.*-]*|(!?sil|spn?|nsn|oov|pau|epi|h#|br|cg|ig|lg|ls|ns|sl|[bdgptk]cl)(_[bies])?",
    re.IGNORECASE,
)
_MOST_SLIPS = 0.03


def as_phonemes(labels: Sequence[str]) -> list[str]:
    """A tier's labels as ARPAbet phonemes, from the alphabet that explains most of them.

    Pauses, noises and a few slips of the pen become empty. If more labels are unknown, as in another language,
    they are given back between slashes, so that features which count phonemes can refuse them.

    Parameters
    ----------
    labels : sequence of str
        In ARPAbet, TIMIT's alphabet, IPA or SAMPA.
    """
    phones, phonemes = _best_reading(labels)
    unknown = [phone for phone in phones if not phonemes[phone]]
    if len(unknown) > max(1, _MOST_SLIPS * len(phones)):
        phonemes |= {phone: f"/{phone}/" for phone in unknown}
    return [phonemes.get(label.strip(), "") for label in labels]


def are_phones(labels: Sequence[str]) -> bool:
    """Whether nearly all of a tier's labels are phones of English, pauses aside.

    Parameters
    ----------
    labels : sequence of str
    """
    phones, phonemes = _best_reading(labels)
    return sum(bool(phonemes[phone]) for phone in phones) > 0.9 * len(phones)


def _best_reading(labels: Sequence[str]) -> tuple[list[str], dict[str, str]]:
    """The labels that are no marks, and the phoneme of each; empty if it has none."""
    phones = [label.strip() for label in labels if not _MARK.fullmatch(label.strip())]
    alphabets: list[Callable[[str], str]] = [_of_arpabet, _of_ipa, _of_sampa]
    readings = [{phone: read(phone) for phone in set(phones)} for read in alphabets]
    return phones, max(readings, key=lambda reading: sum(bool(reading[phone]) for phone in phones))


def _of_arpabet(label: str) -> str:
    symbol = _POSITION_OR_STRESS.sub("", label.upper())
    return symbol if symbol in _IN_IPA else _OF_TIMIT.get(symbol, "")


def _of_ipa(label: str) -> str:
    """Length, stress and aspiration never change the phoneme, and few diacritics do."""
    symbols = unicodedata.normalize("NFD", label).replace(":", "")
    marked = "".join(symbol for symbol in symbols if unicodedata.category(symbol) not in ("Lm", "Sk"))
    bare = "".join(symbol for symbol in marked if not unicodedata.combining(symbol))
    return _OF_IPA.get(marked) or _OF_IPA.get(bare, "")


def _of_sampa(label: str) -> str:
    return "EH" if label == "e" else _of_ipa(label.translate(_SAMPA_AS_IPA))
