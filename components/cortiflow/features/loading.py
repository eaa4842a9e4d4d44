"""Loading a pretrained model's parts: never remote code, never a pickle, and never a weight left random."""

import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import transformers

from cortiflow.errors import InputError, listing
from cortiflow.features.pretrained import MODEL_SOURCE
from cortiflow.store.folder import LocalLocation
from cortiflow.store.location import Location

_UNUSED = ("pooler", "mask_token")


@dataclass(frozen=True)
class Checkpoint:
    name: str
    """On the Hub, or a local folder."""
    revision: str | None

    @classmethod
    def of(cls, pinned: str, sources: Mapping[str, Location], stack: ExitStack) -> "Checkpoint":
        """From `Pretrained.pinned` and `files`. A folder on S3 is copied for as long as `stack` is open."""
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        if pinned:
            return cls(*pinned.partition("@")[::2])
        if isinstance(config := sources[MODEL_SOURCE + "config.json"], LocalLocation):
            return cls(str(config.parent), None)
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        for file in (file for name, file in sources.items() if name.startswith(MODEL_SOURCE)):
            (folder / file.name).write_bytes(file.read())
        return cls(str(folder), None)

    def model(self, dtype: Any, kind: Any = transformers.AutoModel) -> Any:
        # A configuration could otherwise name an attention kernel, which would be fetched and imported.
        safely = {"use_safetensors": True, "attn_implementation": None, **self._options}
        with self._explained("weights"):
            model, loaded = kind.from_pretrained(self.name, dtype=dtype, output_loading_info=True, **safely)
        if lacking := sorted(name for name in loaded["missing_keys"] if not any(part in name for part in _UNUSED)):
            raise InputError(f"the checkpoint '{self.name}' lacks {listing(lacking, 3)}, which would be random.")
        return model.eval().requires_grad_(False)

    def tokenizer(self) -> Any:
        with self._explained("tokenizer"):
            tokenizer = transformers.AutoTokenizer.from_pretrained(self.name, **self._options)
            if len(tokenizer) <= len(tokenizer.all_special_ids):
                raise ValueError("it has no vocabulary")
            return tokenizer

    def image_processor(self) -> Any:
        """Pillow's, so that values do not depend on whether torchvision is installed."""
        from transformers.models.auto.image_processing_auto import AutoImageProcessor

        with self._explained("image processor"):
            return AutoImageProcessor.from_pretrained(self.name, backend="pil", **self._options)

    @property
    def _options(self) -> dict[str, Any]:
        return {"revision": self.revision, "trust_remote_code": False}

    @contextmanager
    def _explained(self, part: str) -> Iterator[None]:
        try:
            yield
        except (MemoryError, ConnectionError):
            raise
        except Exception as error:
            cause = " ".join(str(error).split())[:300]
            if "trust_remote_code" in str(error):
                cause = "it needs code from its own repository, which is never run"
            raise InputError(f"the {part} of '{self.name}' cannot be loaded: {cause}") from error
