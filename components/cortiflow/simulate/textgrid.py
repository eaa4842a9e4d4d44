"""Writing Praat TextGrids."""

from collections.abc import Mapping, Sequence

LAYOUTS = ("long", "short", "chronological")
Intervals = Sequence[tuple[float, float, str]]


def format_textgrid(tiers: Mapping[str, Intervals], layout: str) -> str:
    """The text of a TextGrid with interval tiers.

    Parameters
    ----------
    tiers : dict
        Each tier's (start, end, label) intervals in seconds, by its name.
    layout : {"long", "short", "chronological"}
    """
    end = max((interval[1] for intervals in tiers.values() for interval in intervals), default=0)
    if layout == "chronological":
        lines = ['"Praat chronological TextGrid text file"', f"0 {end}   ! Time domain.", f"{len(tiers)}   ! Tiers."]
        lines += [f'"IntervalTier" {_quoted(name)} 0 {end}' for name in tiers]
        entries = [(number, *item) for number, items in enumerate(tiers.values(), 1) for item in items]
        for number, start, stop, text in sorted(entries, key=lambda entry: entry[1]):
            lines += [f"{number} {start} {stop}", _quoted(text)]
        return "\n".join(lines) + "\n"

    fields: list[tuple[str, object]] = [("xmin =", 0), ("xmax =", end), ("tiers?", "<exists>")]
    fields += [("size =", len(tiers)), ("item []:", "")]
    for number, (name, intervals) in enumerate(tiers.items(), 1):
        fields += [(f"item [{number}]:", ""), ("class =", '"IntervalTier"'), ("name =", _quoted(name))]
        fields += [("xmin =", 0), ("xmax =", end), ("intervals: size =", len(intervals))]
        for index, (start, stop, text) in enumerate(intervals, 1):
            fields += [(f"intervals [{index}]:", ""), ("xmin =", start), ("xmax =", stop), ("text =", _quoted(text))]
    body = [f"{label} {value}" if layout == "long" else str(value) for label, value in fields]
    return 'File type = "ooTextFile"\nObject class = "TextGrid"\n\n' + "".join(f"{line}\n" for line in body if line)


def _quoted(text: str) -> str:
    return '"' + text.replace('"', '""') + '"'
