"""The sounds and videos that events name in their column `stim_file`."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace

from cortiflow.data.media import column_for
from cortiflow.data.names import Names, as_it_looks
from cortiflow.data.stimuli import StimulusSet
from cortiflow.data.tables import Table
from cortiflow.store.location import Location


def with_stimulus_files(stimuli: StimulusSet, events: Iterable[Table], column: str, root: Location) -> StimulusSet:
    """Give stimuli the files that their events agree on, unless the table of stimuli gives them others.

    Parameters
    ----------
    stimuli : StimulusSet
    events : iterable of Table
    column : str
        The events' column that identifies the stimulus.
    root : Location
        The dataset. Paths start from its folder `stimuli`.
    """
    names = Names(stimuli.rows.stimulus)
    paths: dict[tuple[str, str], set[str]] = defaultdict(set)
    for table in events:
        own_column = Names(table.header).get(column) or column
        for cell, path in zip(table.optional(own_column), table.optional("stim_file"), strict=True):
            if cell and (kind := column_for(path)):
                paths[kind, names.get(cell) or as_it_looks(cell)].add(path.replace("\\", "/").removeprefix("stimuli/"))

    def agreed(wanted: str) -> dict[str, Location]:
        found = {name: min(own) for (kind, name), own in paths.items() if kind == wanted and len(own) == 1}
        return {name: root / "stimuli" / path for name, path in found.items()}

    return replace(stimuli, audio=agreed("audio") | stimuli.audio, video=agreed("video") | stimuli.video)
