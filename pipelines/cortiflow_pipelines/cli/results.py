"""The commands that work on finished runs."""

from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from cortiflow.errors import InputError
from cortiflow_pipelines.cli.options import DEFAULT_STORE, Device, DeviceOption, MemoryOption, StoreOption

if TYPE_CHECKING:
    from cortiflow.results import Run
    from cortiflow.store.store import Store

app = typer.Typer()


class Export(StrEnum):
    maps = "maps"
    tables = "tables"
    figures = "figures"


StudyName = Annotated[str, typer.Argument(metavar="STUDY", help="The study's file or its name.")]
RunOption = Annotated[
    str | None, typer.Option("--run", metavar="ID", show_default="the latest that succeeded", help="Which run.")
]


def open_finished(study: str, store: str, run: str | None) -> tuple["Run", "Store"]:
    from cortiflow.results import open_run
    from cortiflow.store.locate import locate
    from cortiflow.store.store import Store
    from cortiflow_pipelines.study import name_or_file

    try:
        return open_run(store, name_or_file(study), run), Store(locate(store))
    except InputError as error:
        raise InputError(f"{error}{' Another store is named with --store.' * (store == DEFAULT_STORE)}") from None


@app.command()
def runs(
    study: Annotated[
        str | None, typer.Argument(metavar="[STUDY]", help="The study's file or its name.", show_default="all")
    ] = None,
    store: StoreOption = DEFAULT_STORE,
) -> None:
    """List a store's runs and their state."""
    from cortiflow_pipelines.history import show_runs

    show_runs(store, study)


@app.command()
def export(
    study: StudyName,
    store: StoreOption = DEFAULT_STORE,
    run: RunOption = None,
    out: Annotated[str | None, typer.Option(help="Folder for the files.", show_default="results/NAME")] = None,
    only: Annotated[
        list[Export] | None, typer.Option(case_sensitive=False, help="What to write.", show_default="all")
    ] = None,
) -> None:
    """Write every map (NIfTI, GIFTI or CIFTI), table (Parquet and TSV) and figure (PNG and SVG) of a run."""
    from cortiflow.report.exports import EXPORTS
    from cortiflow_pipelines import display
    from cortiflow_pipelines.outputs import output_folder

    finished, _ = open_finished(study, store, run)
    folder = output_folder(out, finished.record["study"]["name"])
    for kind in dict.fromkeys(only or Export):
        count = 0
        for name, content in EXPORTS[kind](finished):
            (folder / name).write(content)
            count += 1
        display.say(
            f"Wrote {count:,} files to {folder / kind}"
            if count
            else "There are no maps: the responses do not say where in the brain their columns are."
        )


@app.command()
def predict(
    study: StudyName,
    stimuli: Annotated[
        list[str], typer.Argument(metavar="NEW...", help="Pictures, TextGrids, or one table like stimuli.tsv.")
    ],
    store: StoreOption = DEFAULT_STORE,
    run: RunOption = None,
    subject: Annotated[list[str] | None, typer.Option(help="Whose responses.", show_default="everyone's")] = None,
    model: Annotated[list[str] | None, typer.Option(help="By which model.", show_default="all")] = None,
    array: Annotated[
        list[str] | None, typer.Option(metavar="FEATURE=FILE", help="An array feature's new values.")
    ] = None,
    out: Annotated[
        str | None, typer.Option(help="Folder for the predictions.", show_default="results/NAME/predictions")
    ] = None,
    device: DeviceOption = Device.auto,
    memory: MemoryOption = None,
) -> None:
    """Predict responses to new stimuli."""
    from cortiflow.compute.budget import memory_budget
    from cortiflow_pipelines import predicting
    from cortiflow_pipelines.outputs import output_folder
    from cortiflow_pipelines.worker import Resources

    if wrong := [item for item in array or [] if "=" not in item]:
        raise InputError(f"--array must be FEATURE=FILE, not '{wrong[0]}'.")
    finished, opened = open_finished(study, store, run)
    arrays, resources = dict(item.split("=", 1) for item in array or []), Resources(device.value, memory_budget(memory))
    folder = output_folder(out, f"{finished.record['study']['name']}/predictions")
    predicting.predict(finished, opened, stimuli, (subject or [], model or []), arrays, folder, resources)
