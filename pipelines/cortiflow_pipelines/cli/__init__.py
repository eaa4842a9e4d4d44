"""The command line. Commands import what they need, so that `--help` is quick."""

import io
import os
import sys
from enum import StrEnum
from typing import Annotated

import typer

import cortiflow
from cortiflow.errors import InputError, StoreError
from cortiflow_pipelines.cli import cluster
from cortiflow_pipelines.cli.options import Device, StoreOption, StudyFile

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
app.add_typer(cluster.app)


class Demo(StrEnum):
    stories = "stories"
    scenes = "scenes"


DeviceOption = Annotated[Device, typer.Option(case_sensitive=False, help="Where the heavy arithmetic runs.")]
MemoryOption = Annotated[
    str | None, typer.Option(help="Budget for arrays, such as 8GiB.", show_default="60% of the machine's")
]
DEFAULT_STORE = "cortiflow-store"


def _show_version(wanted: bool) -> None:
    if wanted:
        typer.echo(cortiflow.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Voxelwise encoding models for fMRI, from one study file."""


@app.command()
def check(study: StudyFile, store: StoreOption = DEFAULT_STORE, memory: MemoryOption = None) -> None:
    """Validate a study, and list its tasks with their memory and storage. Computes nothing."""
    from cortiflow_pipelines.running import check_study

    check_study(study, store, memory)


@app.command()
def run(
    study: StudyFile,
    store: StoreOption = DEFAULT_STORE,
    out: Annotated[str | None, typer.Option(help="Folder for the tables.", show_default="results/NAME")] = None,
    device: DeviceOption = Device.auto,
    memory: MemoryOption = None,
    workers: Annotated[int, typer.Option(min=1, max=256, help="Tasks at once; they share the memory.")] = 1,
) -> None:
    """Run a study on this machine, computing only what the store lacks."""
    from cortiflow_pipelines.running import run_study

    run_study(study, store, out, device.value, memory, workers)


@app.command()
def demo(
    which: Annotated[Demo, typer.Argument(case_sensitive=False, help="Continuous data or trials.")] = Demo.stories,
    out: Annotated[str, typer.Option(help="Folder for the simulated data and the tables.")] = "cortiflow-demo",
) -> None:
    """Simulate a small study with planted tuning, and run it."""
    from cortiflow_pipelines.cli.demo import run_demo

    run_demo(which.value, out)


def main() -> None:
    # torch's idle threads spin for milliseconds by default, which makes a run ten times slower on busy cores.
    os.environ.setdefault("GOMP_SPINCOUNT", "2000")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A name that the terminal cannot show stops nothing.
    try:
        app()
    except InputError as error:
        count = len(error.args)
        listed = "".join(f"\n- {problem}" for problem in error.args)
        typer.echo(f"Error: {error}" if count == 1 else f"Error: {count} problems.{listed}", err=True)
        sys.exit(2)
    except (StoreError, OSError) as error:
        typer.echo(f"Error: {error}", err=True)
        sys.exit(1)
