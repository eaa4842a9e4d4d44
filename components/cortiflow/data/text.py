"""Reading a text file that a person or their program saved."""

import webencodings

from cortiflow.errors import InputError
from cortiflow.store.location import Location


def read_text(location: Location, most_bytes: int) -> str:
    """The text of a file in UTF-8, or in UTF-16 with a byte-order mark, as Praat and Excel write it.

    Parameters
    ----------
    location : Location
    most_bytes : int
        A larger file is refused.
    """
    if location.require_file().size() > most_bytes:
        raise InputError(f"{location} is larger than the limit of {most_bytes >> 20} MiB for such a file.")
    with location.reading("Unicode text (save it as UTF-8)"):
        return str(webencodings.decode(location.read(), "utf-8", errors="strict")[0])
