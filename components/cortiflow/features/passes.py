"""Several network features at once: each picture is decoded once, and passes each network once."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import torch
from PIL import Image

from cortiflow.compute.tiles import read_ahead, tiles
from cortiflow.data.images import open_brick, read_image
from cortiflow.data.model import Events, Numbered, Objects, Tokens
from cortiflow.features.loading import Checkpoint
from cortiflow.features.network import Network
from cortiflow.features.network_kind import Block, Encoded, NetworkFeature
from cortiflow.features.pretrained import MODEL_SOURCE
from cortiflow.task import Job

Request = tuple[NetworkFeature, Job]


def run_networks(requests: Sequence[Request]) -> Iterator[tuple[Job, Encoded]]:
    """Each job's values, a block of rows at a time."""
    by_stimuli = defaultdict(list)
    for feature, job in requests:
        by_stimuli[str(job.inputs["stimuli"].folder)].append((feature, job))
    networks: dict[Any, Network] = {}
    with ExitStack() as stack:
        for members in by_stimuli.values():
            passes = defaultdict(list)
            for feature, job in members:
                key = feature.model or str(job.sources[MODEL_SOURCE + "config.json"]), feature.tower, feature.precision
                if key not in networks:
                    checkpoint = Checkpoint.of(feature.model, job.sources, stack)
                    networks[key] = Network(checkpoint, feature.tower, feature.precision, job.device, job.memory)
                passes[networks[key], type(feature), feature.preparation].append((feature, job))
            yield from _over_stimuli([(key[0], own) for key, own in passes.items()], stack)


def _over_stimuli(passes: list[tuple[Network, list[Request]]], stack: ExitStack) -> Iterator[tuple[Job, Encoded]]:
    requests = [request for _, own in passes for request in own]
    whole = _texts([job for _, job in requests])
    viewers = [job for feature, job in requests if feature.tower != "text"]
    picture = _picture_reader(viewers[0], stack) if viewers else None
    decoders = stack.enter_context(ThreadPoolExecutor(torch.get_num_threads()))
    for network, own in passes:  # Not in the threads, each of which would load one.
        _ = own[0][0].tower == "text" or network.image_processor

    def prepared(row: int) -> list[Any]:
        image = picture(row) if picture else None
        return [image and own[0][0].tower != "text" and own[0][0].prepare(image, network) for network, own in passes]

    def read(rows: slice) -> list[list[Any]]:
        return list(decoders.map(prepared, range(rows.start, rows.stop))) if picture else []

    parts = tiles(len(whole.rows), min(feature.rows_at_once for feature, _ in requests))
    for rows, pictures in read_ahead(read, parts):
        block = replace(whole, rows=whole.rows.select(rows), captions=whole.captions[rows], labels=whole.labels[rows])
        for number, (network, own) in enumerate(passes):
            features = [feature for feature, _ in own]
            found = features[0].encode(features, network, replace(block, pictures=[p[number] for p in pictures]))
            for (_, job), encoded in zip(own, found, strict=True):
                yield job, encoded
                job.progress(rows.stop / len(whole.rows))


def _texts(jobs: list[Job]) -> Block:
    """All rows, with whatever texts and objects any of the jobs has."""
    block = Block(jobs[0].table("stimuli", Events), [], [], [], None)
    if job := next((job for job in jobs if "texts" in job.inputs), None):
        captions, words = (job.table("texts", Tokens, name) for name in ("captions", "words"))
        block = replace(block, captions=captions.by_row(block.rows), words=words)
    if job := next((job for job in jobs if "objects" in job.inputs), None):
        objects = job.table("objects", Objects)
        block = replace(block, labels=objects.select(objects.shown).by_row(block.rows))
    return block


def _picture_reader(job: Job, stack: ExitStack) -> Callable[[int], Image.Image]:
    if (location := job.sources.get("images")) is None:
        return lambda row: read_image(job.sources[f"image {row}"])
    brick = open_brick(location, None, stack)
    numbers = job.table("stimuli", Numbered).number

    def read(row: int) -> Image.Image:
        with location.reading("images"):
            return Image.fromarray(brick[numbers[row]])

    return read
