"""The challenge hands out and takes in dictionaries that NumPy has pickled. None is ever unpickled here."""

import io
import pickle
import pickletools
import re
import zipfile
from dataclasses import dataclass
from typing import Any

import numpy as np

from cortiflow.array_types import Floats
from cortiflow.store.location import Location

_MOST_BYTES = 1 << 20
_MOST_SAMPLES = 100_000
_BOOKKEEPING = {"MARK", "BINPUT", "LONG_BINPUT", "MEMOIZE", "FRAME"}


def read_sample_counts(location: Location) -> dict[str, int]:
    """Read the names and numbers that a saved dictionary lists, without running any of its instructions.

    Parameters
    ----------
    location : Location
    """
    with location.require_file().reading("a dictionary of films' numbers of samples"), location.open() as file:
        np.lib.format.read_magic(file)
        np.lib.format.read_array_header_1_0(file)
        steps = [(code.name, value) for code, value, _ in pickletools.genops(file.read(_MOST_BYTES))]
        steps = [step for step in steps if step[0] not in _BOOKKEEPING]
        codes = [code for code, _ in steps]
        end = next((place for place, code in enumerate(codes) if code in ("SETITEM", "SETITEMS")), 0)
        items = [value for _, value in steps[codes.index("EMPTY_DICT") + 1 : end]]
        counts = dict(zip(items[::2], items[1::2], strict=False))
        if not counts or not all(_is_entry(film, count) for film, count in counts.items()):
            raise ValueError("it must give each film's name a whole number")
    return {str(film): int(count or 0) for film, count in counts.items()}


def _is_entry(film: Any, count: Any) -> bool:
    is_name = isinstance(film, str) and re.fullmatch(r"[a-z]\w*", film) is not None
    return is_name and isinstance(count, int) and 0 < count <= _MOST_SAMPLES


def zipped_submission(stem: str, predictions: dict[str, dict[str, Floats]]) -> memoryview:
    """An archive of `STEM.npy`, from which `numpy.load(FILE, allow_pickle=True).item()` gives the predictions.

    `numpy.save` would name modules that only NumPy 2 has. This names `numpy.array` and `numpy.ndarray` alone.

    Parameters
    ----------
    stem : str
    predictions : dict
        By subject and film, arrays of shape (n_samples, n_parcels).
    """
    content = {
        subject: {
            film: _Call(np.ndarray, (values.shape, "<f4", bytearray(values.astype("<f4").tobytes())))
            for film, values in own.items()
        }
        for subject, own in predictions.items()
    }
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive, archive.open(zipfile.ZipInfo(f"{stem}.npy"), "w") as file:
        np.lib.format.write_array_header_1_0(file, {"descr": "|O", "fortran_order": False, "shape": ()})
        pickle.dump(_Call(np.array, (content,)), file, protocol=3)
    return buffer.getbuffer()


@dataclass(frozen=True)
class _Call:
    """Is pickled as the call of a function."""

    function: Any
    arguments: tuple[Any, ...]

    def __reduce__(self) -> tuple[Any, tuple[Any, ...]]:
        return self.function, self.arguments
