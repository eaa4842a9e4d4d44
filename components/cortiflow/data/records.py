"""The lines of a table's text, split into cells."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

from cortiflow.data.numbers import as_number
from cortiflow.errors import InputError
from cortiflow.store.location import Location

# Most programs write tab-separated cells as they are, so there a quotation mark may be just text. It quotes a cell
# only if it is closed at that cell's end, around tabs or around line breaks. Around both, it would swallow rows.
_OPENS_TAB_CELL = re.compile(
    r'(?<![^\t\r\n]) *+(?:(?P<quoted>"(?:(?:[^"\t]|"")*+|(?:[^"\r\n]|"")*+)") *+(?![^\t\r\n])|(?P<text>"[^\t\r\n]*+))'
)
_CODE_FENCE = re.compile(r"```\w*")


def records(
    text: str, separator: str, location: Location, strict: bool = True, after: int = 0
) -> Iterator[tuple[int, list[str]]]:
    """Split a table's text into rows of cells, without the empty rows.

    Parameters
    ----------
    text : str
    separator : str
        One character. A space stands for any number of them.
    location : Location
        The file, for messages.
    strict : bool
        Whether a misplaced quotation mark raises `InputError`. Otherwise it may end the rows early.
    after : int
        The number of lines to skip.

    Returns
    -------
    iterator of (int, list of str)
        The number of each row's last line, from 1, and its cells without surrounding spaces.
    """
    if separator == "\t" and '"' in text:
        text = _OPENS_TAB_CELL.sub(_quoted, text)
    lines: Iterator[str] = islice(io.StringIO(text, newline=""), after, None)
    if separator == " ":
        lines = map(str.strip, lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    start = after + 1
    try:
        for record in reader:
            end = after + reader.line_num
            if end > start and _swallows_rows(record, separator):
                raise csv.Error(f"it joins the rows up to line {end}")
            cells = [cell.strip() for cell in record]
            if any(cells) and not _CODE_FENCE.fullmatch(cells[0]):
                yield end, cells
            start = end + 1
    except csv.Error as error:
        if strict:
            raise InputError(f"{location}, line {start}: misplaced quotation mark ({error}).") from error


def _quoted(cell: re.Match[str]) -> str:
    return cell["quoted"] or '"' + cell["text"].replace('"', '""') + '"'


def _swallows_rows(record: list[str], separator: str) -> bool:
    """Whether each line of a record has as many cells as the whole, with numbers below one another."""
    lines = [line.split(separator) for line in separator.join(record).splitlines()]
    if len(record) < 3 or any(len(cells) != len(record) for cells in lines):
        return False
    return any(None not in map(as_number, column) for column in zip(*lines, strict=True))
