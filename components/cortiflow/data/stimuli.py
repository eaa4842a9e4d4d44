"""The table of stimuli."""

import unicodedata
from collections.abc import Sequence

import numpy as np

from cortiflow.data.dataset import StimulusSet
from cortiflow.data.model import Tokens, texts
from cortiflow.data.names import Names
from cortiflow.data.tables import Table, read_table
from cortiflow.errors import InputError, Problems, listing, suggestion
from cortiflow.store.locate import locate
from cortiflow.store.location import Location


def read_stimuli(location: Location) -> StimulusSet:
    table = read_table(location, ["stimulus"])
    stimuli, times = table.required("stimulus"), table.numbers("time")
    first_row: dict[str, int] = {}
    for row, stimulus in enumerate(stimuli):
        first = first_row.setdefault(stimulus, row)
        if first != row and np.isnan(times[[first, row]]).any():
            raise InputError(f"{table.where(row)}: '{stimulus}' is already on line {table.lines[first]}.")
    paths = zip(stimuli, table.optional("transcript"), strict=True)
    transcripts = {stimulus: locate(path.replace("\\", "/"), location.parent) for stimulus, path in paths if path}
    rows = Tokens(texts(stimuli), times, texts(table.optional("text")))
    return StimulusSet("stimuli", rows, str(table.location), transcripts)


def known_stimuli(
    table: Table, name: str, rows: Sequence[int], known: StimulusSet | None, problems: Problems
) -> list[str]:
    """Some rows of a column of ids, spelt as in the table of stimuli if there is one."""
    cells = table.texts(name)
    given = [cells[row] for row in rows]
    if "" in given:
        raise InputError(f"{table.where(rows[given.index('')])}: '{name}' is empty.")
    if known is None:
        return [unicodedata.normalize("NFC", stimulus) for stimulus in given]
    names = Names(known.rows.stimulus)
    if unknown := list(dict.fromkeys(stimulus for stimulus in given if names.get(stimulus) is None)):
        problems.add(
            f"{table.where(rows[given.index(unknown[0])])}: {known.described_in} does not list "
            f"{listing(map(repr, unknown))}.{suggestion(unknown[0], known.rows.stimulus)}"
        )
    return [names.get(stimulus) or stimulus for stimulus in given]
