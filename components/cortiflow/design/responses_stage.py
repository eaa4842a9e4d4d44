"""Stage `responses`: a subject's z-scored, averaged responses and noise ceilings, for all models."""

from typing import Any

import numpy as np

from cortiflow.compute.tiles import read_ahead, tile_width, tiles
from cortiflow.data.model import arrow_table
from cortiflow.data.settings import Settings
from cortiflow.design.layout import Averaging, Rows
from cortiflow.errors import InputError
from cortiflow.task import TARGET_CHUNK, Job

BYTES_PER_VALUE = 32


class ResponsesSettings(Settings):
    continuous: bool


def responses(settings: ResponsesSettings, job: Job) -> None:
    """From the inputs `rows`, `averaging` and `samples 0`, ..., write `train`, `test` and the table `targets`.

    A target needs half of the training rows. Its other training rows get the mean, zero; its other test
    rows stay NaN and are not scored. A target without enough is NaN throughout.
    """
    import torch

    from cortiflow.design.averaging import average_repeats, z_scored
    from cortiflow.stats.ceiling import noise_ceiling

    rows = Rows.from_table(job.inputs["rows"].table("table"))
    averaging = Averaging.from_table(job.inputs["averaging"].table("table"))
    group, row = (torch.tensor(values, device="cpu") for values in (averaging.group, averaging.row))
    parts = [part for samples in job.series("samples") for part in samples.parts()]
    n_targets, n_train = parts[0].shape[1], rows.n_train
    train, test = (
        job.output.create_array(name, {"sample": size, "target": n_targets}, {"target": TARGET_CHUNK})
        for name, size in (("train", n_train), ("test", len(rows) - n_train))
    )
    valid, missing, ceiling = np.empty(n_targets, bool), np.empty(n_targets, np.int32), np.empty(n_targets)

    def read(targets: slice) -> Any:
        blocks = [part[:, targets] for part in parts]
        return torch.from_numpy(np.concatenate(blocks) if len(blocks) > 1 else blocks[0])

    width = tile_width(job.memory, BYTES_PER_VALUE * len(averaging), parts[0].chunks[1] * 2 - 1)
    for targets, block in read_ahead(read, tiles(n_targets, width), job.progress):
        averaged = average_repeats(block, group, row)
        means = averaged.means
        for run in rows.runs() if settings.continuous else []:
            if (averaged.repeats[run.start] != 1).any():
                means[run] = z_scored(means[run])
        absent = means[:n_train].isnan().sum(0)
        means[:n_train].nan_to_num_(0)
        usable = (2 * absent <= n_train) & (means[:n_train].amax(0) > means[:n_train].amin(0))
        means[:, ~usable] = torch.nan
        train[:, targets], test[:, targets] = means[:n_train].numpy(), means[n_train:].numpy()
        valid[targets], missing[targets] = usable, absent
        ceiling[targets] = noise_ceiling(averaged.noise_variance, averaged.repeats[n_train:]).where(usable, torch.nan)
    if not valid.any():
        raise InputError("no target has data: all are constant or missing in most of the training set.")
    job.output.write_table("targets", arrow_table(valid=valid, missing_rows=missing, noise_ceiling=ceiling))
