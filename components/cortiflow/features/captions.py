"""Which of a stimulus's captions a feature reads."""

from cortiflow.data.stimuli import StimulusSet
from cortiflow.errors import InputError, listing


def by_length(captions: list[str], which: str) -> str:
    """Choose a caption by its number of words, then of characters.

    Parameters
    ----------
    captions : list of str
    which : {'shortest', 'median', 'longest'}
        Of an even number of captions, the median is the shorter of the middle two.
    """
    ordered = sorted(captions, key=lambda caption: (len(caption.split()), len(caption)))
    return ordered[{"shortest": 0, "median": (len(ordered) - 1) // 2, "longest": -1}[which]]


def require_captions(stimuli: StimulusSet) -> None:
    """Raise `InputError` unless every stimulus has a caption, or COCO's files of them are there.

    Parameters
    ----------
    stimuli : StimulusSet
    """
    if stimuli.coco:
        stimuli.coco.files("captions")
    elif lacking := [
        n for n, text in zip(stimuli.rows.stimulus, stimuli.rows.text, strict=True) if not text.strip("| ")
    ]:
        whose = listing(map(repr, lacking))
        raise InputError(f"this needs captions, but {stimuli.described_in} has no 'text' for {whose}.")


def require_objects(stimuli: StimulusSet) -> None:
    """Raise `InputError` unless the stimuli have object labels, or COCO's files of them are there.

    Parameters
    ----------
    stimuli : StimulusSet
    """
    if stimuli.coco:
        stimuli.coco.files("instances")
    elif stimuli.objects is None:
        raise InputError(f"this needs object labels, but {stimuli.described_in} has no 'labels'.")
