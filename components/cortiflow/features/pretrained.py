"""Finding a pretrained model, on the Hugging Face Hub or in a folder, without importing transformers."""

import json
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, ValidationInfo

from cortiflow.data.settings import absolute
from cortiflow.errors import InputError
from cortiflow.store.locate import locate
from cortiflow.store.location import Location

HUB_PREFIX = "hf:"
MODEL_SOURCE = "model/"
"""Starts the names of the sources that are a model folder's files."""
_WEIGHTS, _INDEX = "model.safetensors", "model.safetensors.index.json"
_SUFFIXES = (".json", ".safetensors", ".txt", ".model", ".jinja")


def _resolve(name: str, info: ValidationInfo) -> str:
    if name.lower().startswith(HUB_PREFIX):
        return name[len(HUB_PREFIX) :].strip()
    is_path = name.lower().startswith((".", "/", "~", "s3://"))
    if is_path or (info.context and (info.context["base"] / name / "config.json").is_file()):
        return absolute(name, info)
    return name


ModelName = Annotated[str, AfterValidator(_resolve)]
"""`MODEL` or `MODEL@REVISION` on the Hub, or a folder."""


@dataclass(frozen=True)
class Pretrained:
    name: str
    pinned: str
    """`MODEL@COMMIT`, or empty for a folder, which counts by its `files`."""
    files: dict[str, Location]
    config: dict[str, Any]

    @property
    def transformers(self) -> str:
        return version("transformers")

    def tower(self, which: str) -> dict[str, Any]:
        """The `text` or `vision` part's configuration, in models that have both."""
        config: dict[str, Any] = self.config.get(f"{which}_config") or self.config
        return config

    def width(self, tower: str) -> int:
        return _first(self.tower(tower), "embedding_size", "hidden_size", "n_embd", "d_model", "dim") or 768

    def depth(self, tower: str) -> int | None:
        config = self.tower(tower)
        return len(config.get("depths") or []) or _first(
            config, "num_hidden_layers", "n_layer", "n_layers", "num_layers"
        )

    def parameters(self, tower: str) -> float:
        """Roughly, without embeddings."""
        return 2.5e7 if "depths" in self.config else 12.0 * (self.depth(tower) or 12) * self.width(tower) ** 2


def _first(config: dict[str, Any], *names: str) -> int | None:
    return next((config[name] for name in names if isinstance(config.get(name), int)), None)


def find_model(name: str) -> Pretrained:
    if Path(name).is_absolute() or name.lower().startswith("s3://"):
        folder, pinned = locate(name), ""
        files = {MODEL_SOURCE + file: folder / file for file in folder.names() if file.endswith(_SUFFIXES)}
        config, index = (folder / "config.json").require_file(), files.get(MODEL_SOURCE + _INDEX)
        has_weights = bool(index) or MODEL_SOURCE + _WEIGHTS in files
    else:
        model, _, revision = name.partition("@")
        try:
            (config, index, has_weights), files = _on_hub(model, revision or None), {}
            if not has_weights and (converted := _converted(model, config.parent.name)):
                config, index, has_weights = _on_hub(model, converted)
        except (OSError, ValueError) as error:
            cause = str(error).strip().partition("\n")[0]
            raise InputError(f"the Hugging Face model '{model}' cannot be found or reached: {cause}") from error
        pinned = f"{model}@{config.parent.name}"  # The cache keeps a commit's files in a folder named after it.
    with config.reading("a model's configuration"):
        settings = dict(json.loads(config.read()))
        # transformers follows these names to a pickle even when it is told to use safetensors.
        named = [
            settings.get("transformers_weights") or _WEIGHTS,
            *(json.loads(index.read())["weight_map"].values() if index else []),
        ]
    if (
        not has_weights
        or named[0] not in (_WEIGHTS, _INDEX)
        or not all(file.endswith(".safetensors") for file in named[1:])
    ):
        raise InputError(f"'{name}' has no safetensors weights. Pickled ones, such as .bin, are never loaded.")
    return Pretrained(name, pinned, files, settings)


def _on_hub(model: str, revision: str | None) -> tuple[Location, Location | None, bool]:
    """The configuration, any index of sharded weights, and whether there are safetensors. No weights are fetched."""
    import huggingface_hub as hub

    config = locate(hub.hf_hub_download(model, "config.json", revision=revision))
    commit = config.parent.name
    if (config.parent / _WEIGHTS).is_file():
        return config, None, True
    if not (config.parent / _INDEX).is_file() and hub.file_exists(model, _WEIGHTS, revision=commit):
        return config, None, True
    if (config.parent / _INDEX).is_file() or hub.file_exists(model, _INDEX, revision=commit):
        return config, locate(hub.hf_hub_download(model, _INDEX, revision=commit)), True
    return config, None, False


def _converted(model: str, commit: str) -> str | None:
    """Old checkpoints such as ViLT's are pickles, whose safetensors form is in a pull request by the Hub's own bot."""
    import huggingface_hub as hub

    for request in hub.get_repo_discussions(model, author="SFconvertbot", discussion_type="pull_request"):
        newest, parent, *_ = hub.list_repo_commits(model, revision=request.git_reference)
        if parent.commit_id == commit:
            return newest.commit_id
    return None
