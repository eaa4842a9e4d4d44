"""Faults that an audit must find, for a run of `scene_study` whose folder holds `data` and `store`."""

import io
import json

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import xxhash

from cortiflow.store.artifact import parquet_bytes
from cortiflow.store.store import digest, json_bytes


def stored(finished, stage, number=0):
    return finished._store.artifact(
        [task["key"] for task in finished.record["tasks"] if task["stage"] == stage][number]
    )


def flip_a_bit(finished, folder):
    file = stored(finished, "responses", 1).folder / "train.zarr/c/0/0"
    content = bytearray(file.read())
    content[1001] ^= 1
    file.write(bytes(content))


def lose_a_chunk(finished, folder):
    (stored(finished, "features").folder / "values.zarr/c/0/0").remove()


def replace_an_input(finished, folder):
    file, buffer = folder / "data/responses/sim02.npy", io.BytesIO()
    np.save(buffer, np.load(io.BytesIO(file.read()))[::-1])
    file.write(buffer.getvalue())


def perturb_a_stage(finished, folder):
    """One score is a little off, with checksums that agree: as if the stage had computed it so."""
    artifact = stored(finished, "fit")
    table = pq.read_table(pa.BufferReader(artifact.read("scores.parquet")))
    r = table["r"].to_numpy().copy()
    r[7] += 0.01
    content = parquet_bytes(table.set_column(1, "r", pa.array(r, from_pandas=True)))
    (artifact.folder / "scores.parquet").write(content)
    file = artifact.folder.parent / "manifest.json"
    manifest = {name: value for name, value in json.loads(file.read()).items() if name != "checksum"}
    manifest["files"]["scores.parquet"] = xxhash.xxh3_128_hexdigest(content)
    file.write(json_bytes(manifest | {"checksum": digest(manifest)}))


PLANTED = {
    ("checksums", "responses", "is damaged"): flip_a_bit,
    ("checksums", "features", "is missing"): lose_a_chunk,
    ("raw input", "ingest", "has changed"): replace_an_input,
    ("recomputed", "fit", "differs by 0.01 of the largest value: scores.r"): perturb_a_stage,
}
"""By the check and stage that must fail, and what they must say."""
