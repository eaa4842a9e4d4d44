"""A run's maps, tables and figures as files."""

import mmap
import tempfile
from collections.abc import Iterator
from itertools import chain
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from cortiflow.report.settings import ReportOptions
from cortiflow.results import Run
from cortiflow.store.artifact import parquet_writer

Files = Iterator[tuple[str, bytes | memoryview]]


def as_parquet(parts: Iterator[pa.Table]) -> memoryview:
    return _written(parts, parquet_writer)


def as_tsv(parts: Iterator[pa.Table]) -> memoryview:
    """Texts that a spreadsheet would run as a formula get an apostrophe before them."""

    def defused(table: pa.Table) -> pa.Table:
        for number, values in enumerate(table.columns):
            if pa.types.is_string(values.type):
                safe = pc.replace_substring_regex(values, r"^(\s*[=+\-@]|[\t\r])", r"'\1")
                table = table.set_column(number, table.column_names[number], safe)
        return table

    options = pyarrow.csv.WriteOptions(delimiter="\t")
    return _written(map(defused, parts), pyarrow.csv.CSVWriter, write_options=options)


def _written(parts: Iterator[pa.Table], kind: Any, **options: Any) -> memoryview:
    """In a temporary file, since a large cohort's tables would not fit in memory."""
    first = next(parts)
    with tempfile.TemporaryFile() as file:
        with kind(file, first.schema, **options) as writer:
            for part in chain([first], parts):
                writer.write_table(part)
        file.flush()
        return memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


def table_files(run: Run) -> Files:
    for name in run.table_names:
        yield f"tables/{name}.parquet", as_parquet(run.table_parts(name))
        yield f"tables/{name}.tsv", as_tsv(run.table_parts(name))


def all_map_files(run: Run) -> Files:
    from cortiflow.report.map_files import ALL_MAPS, map_files

    return map_files(run, ALL_MAPS)


def figure_files(run: Run) -> Files:
    from cortiflow.report.figures import figures
    from cortiflow.report.map_files import Labels
    from cortiflow.report.scene import Scene

    labels = Labels()
    for figure in figures(Scene(run, ReportOptions.model_validate(run.recorded.study["report"]))):
        for kind in ("png", "svg"):
            yield f"figures/{labels.of('figure', figure.name)}.{kind}", figure.encoded(kind)


EXPORTS = {"maps": all_map_files, "tables": table_files, "figures": figure_files}
