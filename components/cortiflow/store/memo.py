"""Small results that are kept between runs, in the user's cache folder. Losing them costs only time."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import platformdirs
import xxhash


def remembered(kind: str, state: bytes, compute: Callable[[], Any]) -> Any:
    """What `compute` gives, which must suit JSON and depend on `state` alone."""
    cache = Path(os.environ.get("CORTIFLOW_CACHE") or platformdirs.user_cache_dir("cortiflow"))
    note = cache / kind / f"{xxhash.xxh3_128_hexdigest(state)}.json"
    with suppress(OSError, ValueError):  # A text or list that was cut short is not JSON.
        return json.loads(note.read_bytes())
    value = compute()
    with suppress(OSError):  # The folder may be read-only.
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(json.dumps(value))
    return value
