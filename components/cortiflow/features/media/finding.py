"""Finding the sounds and videos of stimuli, and checking them against the samples."""

from contextlib import suppress
from dataclasses import dataclass

from cortiflow.data.dataset import Dataset, in_parallel
from cortiflow.data.media import MediaHeader, Track, read_header
from cortiflow.data.stimuli import StimulusSet
from cortiflow.errors import InputError, listing
from cortiflow.store.location import Location

_SHARD_SECONDS = 300
_SHARD_CLIPS = 1024
_MOST_NAMED = 5
_ROUNDING = 0.1  # seconds


@dataclass(frozen=True)
class Media:
    """The files of a stimulus set."""

    files: list[Location]
    """One for each stimulus, in the order in which the rows first name them."""
    seconds: float
    """Of them all."""


def find_media(stimuli: StimulusSet, dataset: Dataset, track: Track, slack: float) -> Media:
    """Check that every stimulus has a whole file with some track, and of about the length of its samples.

    Parameters
    ----------
    stimuli : StimulusSet
    dataset : Dataset
    track : {'sound', 'picture'}
        Sound comes from a stimulus's `audio`, or else from its `video`.
    slack : float
        The seconds by which a file's end and its last sample may differ.
    """
    files = stimuli.video | stimuli.audio if track == "sound" else stimuli.video
    what = "audio or video" if track == "sound" else "video"
    if not files:
        columns = "'audio' or 'video'" if track == "sound" else "'video'"
        raise InputError(
            f"this needs one {what} file for each stimulus: a column {columns} in {stimuli.described_in}; or for "
            "BIDS, events with 'stim_file', and 'stimulus' set to one of their columns."
        )
    names = list(_rows_by_stimulus(stimuli, dataset))
    if lacking := [name for name in names if name not in files]:
        raise InputError(f"{stimuli.described_in} gives no {what}, or several, for {listing(map(repr, lacking))}.")
    spans = _sampled_spans(dataset)

    def length(name: str) -> float | InputError:
        try:
            header = header_of(files[name], dataset)
            _require_track(files[name], header, track)
            if dataset.tr and name in spans:
                _require_agreeing(files[name], header.lengths[track], name, spans[name], slack)
        except InputError as error:
            return error
        return header.length

    found = in_parallel(length, names)
    if errors := list(dict.fromkeys(str(own) for own in found if isinstance(own, InputError))):
        others = [f"{len(errors) - _MOST_NAMED:,} more files have problems."] if len(errors) > _MOST_NAMED else []
        raise InputError(*errors[:_MOST_NAMED], *others)
    return Media([files[name] for name in names], sum(own for own in found if isinstance(own, float)))


def header_of(file: Location, dataset: Dataset) -> MediaHeader:
    """A file's header, which is read once for all feature spaces.

    Parameters
    ----------
    file : Location
    dataset : Dataset
    """
    return dataset.once(f"media {file}", lambda: read_header(file))


def media_shards(stimuli: StimulusSet, dataset: Dataset) -> list[StimulusSet]:
    """Parts of a set that play for some minutes each. All kinds have the same, so that their tasks can share files.

    Parameters
    ----------
    stimuli : StimulusSet
    dataset : Dataset
    """
    files = stimuli.audio | stimuli.video
    shards: list[list[int]] = []
    seconds = float(_SHARD_SECONDS)
    n_clips = 0
    for name, rows in _rows_by_stimulus(stimuli, dataset).items():
        if seconds >= _SHARD_SECONDS or n_clips == _SHARD_CLIPS:
            shards.append([])
            seconds = n_clips = 0
        shards[-1] += rows
        n_clips += 1
        with suppress(InputError):  # The kinds that need this file say what is wrong with it.
            seconds += header_of(files[name], dataset).length
    return [stimuli.part(rows) for rows in shards]


def _rows_by_stimulus(stimuli: StimulusSet, dataset: Dataset) -> dict[str, list[int]]:
    """Without the stimuli that have no file and that nobody was shown."""
    shown = _sampled_spans(dataset)
    found: dict[str, list[int]] = {}
    for row, name in enumerate(stimuli.rows.stimulus):
        if name in shown or not shown or name in stimuli.audio or name in stimuli.video:
            found.setdefault(name, []).append(row)
    return found


def _sampled_spans(dataset: Dataset) -> dict[str, tuple[float, float]]:
    """By stimulus, the first and the last time that any subject has a sample of it; NaN for trials."""

    def find() -> dict[str, tuple[float, float]]:
        spans: dict[str, tuple[float, float]] = {}
        for samples in {id(subject.samples): subject.samples for subject in dataset.subjects}.values():
            for name, time in zip(samples.stimulus, samples.time.tolist(), strict=True):
                first, last = spans.get(name, (time, time))
                spans[name] = min(first, time), max(last, time)
        return spans

    return dataset.once("sampled spans", find)


def _require_track(file: Location, header: MediaHeader, track: Track) -> None:
    if track not in header.lengths:
        (other,) = header.lengths
        raise InputError(f"{file} has no {track} track (0 s), only {header.length:.2f} s of {other}.")


def _require_agreeing(file: Location, length: float, name: str, span: tuple[float, float], slack: float) -> None:
    first, last = span
    if abs(last - length) > slack or first > length - _ROUNDING:
        raise InputError(
            f"{file} lasts {length:.2f} s, but the samples of '{name}' go from {first:.2f} to {last:.2f} s. Check the "
            f"file, the TR, and that times count from the file's start. If all are right, raise 'slack' from {slack:g}."
        )
