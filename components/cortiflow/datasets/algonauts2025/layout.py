"""Where the challenge's repository keeps its files, relative to its top."""

import re

TR = 1.49
SERIES = ("friends", "movie10")
"""Each has a file of responses."""
TEST_SETS = ("friends-s7", "ood")
"""Whose responses are withheld."""
RUN_NAME = re.compile(r"ses-[^_]+_task-(?P<film>[a-z]\w*?)(_run-\d+)?")
"""Of an array in a file of responses."""
_ATLAS = "space-MNI152NLin2009cAsym_atlas-Schaefer18_parcel-1000Par7Net"
_EPISODE = re.compile(r"s(\d\d)e\d+[a-z]")
_MOVIE10 = ("bourne", "figures", "life", "wolf")


def responses_path(subject: str, series: str) -> str:
    """An HDF5 file with a (samples, parcels) array for each run.

    Parameters
    ----------
    subject : str
        Such as `sub-01`.
    series : {"friends", "movie10"}
    """
    seasons = "_desc-s123456" if series == "friends" else ""
    return f"fmri/{subject}/func/{subject}_task-{series}_{_ATLAS}{seasons}_bold.h5"


def atlas_path(subject: str) -> str:
    """A volume of the parcels' numbers.

    Parameters
    ----------
    subject : str
    """
    return f"fmri/{subject}/atlas/{subject}_{_ATLAS}_desc-dseg_parcellation.nii.gz"


def sample_counts_path(subject: str, test_set: str) -> str:
    """A dictionary of how many samples were withheld of each film.

    Parameters
    ----------
    subject : str
    test_set : {"friends-s7", "ood"}
    """
    return f"fmri/{subject}/target_sample_number/{subject}_{test_set}_fmri_samples.npy"


def series_of(film: str) -> str:
    """ "friends", "movie10" or "ood".

    Parameters
    ----------
    film : str
        Such as `s01e02a` or `life03`, or the start of such a name, as `s01` or `life`.
    """
    if re.match(r"s\d|friends$", film):
        return "friends"
    return "movie10" if film.startswith((*_MOVIE10, "movie10")) else "ood"


def film_paths(film: str) -> tuple[str, str]:
    """A film's video and its transcript.

    Parameters
    ----------
    film : str
        Such as `s01e02a`, `life03` or `chaplin1`.
    """
    series = series_of(film)
    episode = _EPISODE.fullmatch(film)
    folder = f"s{int(episode[1])}" if episode else film.rstrip("0123456789")
    video = {"friends": f"friends_{film}", "movie10": film, "ood": f"task-{film}_video"}[series]
    return f"stimuli/movies/{series}/{folder}/{video}.mkv", f"stimuli/transcripts/{series}/{folder}/{series}_{film}.tsv"


def is_wordless(film: str) -> bool:
    """Whether it is a part of the silent film, which has no transcript.

    Parameters
    ----------
    film : str
    """
    return film.startswith("chaplin")
