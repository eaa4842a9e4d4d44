"""Sounds and videos with planted events, and small studies of them."""

from fractions import Fraction

import av
import numpy as np

from cortiflow.data.dataset import Dataset
from cortiflow.data.model import Tokens, texts
from cortiflow.data.stimuli import StimulusSet
from cortiflow.design.layout import Rows
from cortiflow.design.sampling import Grid
from cortiflow.features.artifacts import FeatureValues
from cortiflow.features.kinds import FEATURE_KINDS
from cortiflow.store.locate import locate
from cortiflow.store.store import Store
from cortiflow_pipelines.planning.feature_tasks import FeatureTasks, feature_files, survey_feature
from cortiflow_pipelines.planning.graph import TaskGraph, store_tables
from cortiflow_pipelines.workers.pool import run_locally
from cortiflow_pipelines.workers.worker import Resources

VIDEOS = (".mp4", ".mkv", ".webm")
SOUND_CODECS = {
    "wav": "pcm_s16le",
    "flac": "flac",
    "mp3": "libmp3lame",
    "ogg": "libopus",
    "m4a": "aac",
    "mp4": "aac",
    "mkv": "flac",
    "webm": "libopus",
}


def clicks(seconds, times, rate=16_000):
    """Silence with a burst of 1 kHz, 20 ms long, around each time."""
    samples = np.zeros(round(seconds * rate), np.float32)
    burst = 0.5 * np.sin(2 * np.pi * 1000 * np.arange(rate // 50) / rate) * np.hanning(rate // 50)
    for time in times:
        samples[round(time * rate) - len(burst) // 2 :][: len(burst)] = burst
    return samples


def flashes(stamps, times, size=(18, 32)):
    """Grey frames, but white for those on the screen at some times."""
    frames = np.full((len(stamps), *size, 3), 100, np.uint8)
    frames[np.searchsorted(np.array(stamps, float), times, side="right") - 1] = 255
    return frames


def regular(seconds, fps):
    return [number / Fraction(fps) for number in range(round(seconds * fps))]


def write_media(
    path,
    sound=None,
    frames=None,
    stamps=None,
    *,
    rate=16_000,
    layout="mono",
    codec=None,
    sound_start=0,
    rotation=0,
    options=None,
    **picture,
):
    """`sound` is (samples,) or (channels, samples), and `frames` (frames, height, width, 3) at `stamps` in seconds."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options) as container:
        encodings = []
        if frames is not None:
            encodings.append(_picture(container, path.suffix, frames, stamps, rotation, **picture))
        if sound is not None:
            stream = container.add_stream(codec or SOUND_CODECS[path.suffix[1:]], rate=rate, layout=layout)
            if stream.codec_context.name == "aac":
                stream.codec_context.options = {"aac_coder": "fast"}  # The other can hang on clicks.
            encodings.append(_sound(stream, sound, rate, layout, sound_start))
        packets = [packet for encoding in encodings for packet in encoding]
        container.mux(sorted(packets, key=lambda packet: (packet.dts or 0) * packet.time_base))
    return path


def _sound(stream, sound, rate, layout, start):
    channels = np.broadcast_to(sound, (av.AudioLayout(layout).nb_channels, sound.shape[-1])).astype(np.float32)
    for first in range(0, channels.shape[1], 4096):
        frame = av.AudioFrame.from_ndarray(np.ascontiguousarray(channels[:, first : first + 4096]), "fltp", layout)
        frame.sample_rate = rate
        frame.time_base = Fraction(1, rate)
        frame.pts = first + round(start * rate)
        yield from stream.encode(frame)
    yield from stream.encode()


def _picture(container, suffix, frames, stamps, rotation, full_range=False, pixel_aspect=1, quality="10"):
    fps = 1 / Fraction(stamps[-1] - stamps[-2]).limit_denominator(30_000)
    if suffix == ".webm":
        stream = container.add_stream("libvpx", rate=fps, options={"deadline": "realtime", "crf": quality})
    else:
        stream = container.add_stream("libx264", rate=fps, options={"preset": "veryfast", "crf": quality})
    stream.codec_context.height, stream.codec_context.width = frames[0].shape[:2]
    stream.time_base = stream.codec_context.time_base = Fraction(1, 120_000)
    stream.codec_context.sample_aspect_ratio = Fraction(pixel_aspect)
    stream.codec_context.thread_count = 1
    stream.codec_context.color_range = colour_range = 2 if full_range else 1
    if rotation:
        stream.set_display_rotation(rotation)

    def packets():
        scaler = av.video.reformatter.VideoReformatter()
        for pixels, stamp in zip(frames, stamps, strict=True):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(pixels))
            frame = scaler.reformat(frame, format="yuv420p", dst_color_range=colour_range, threads=1)
            frame.time_base = stream.codec_context.time_base
            frame.pts = round(stamp * 120_000)
            yield from stream.encode(frame)
        yield from stream.encode()

    return packets()


def media_study(folder, files, features, tr=None, n_samples=0, responses=None):
    """An `arrays` study with a stimulus for each of `files`, which are in `folder / "data"`.

    A file's column follows from its suffix. The last run is held out; or of trials, the last four.
    """
    data = folder / "data"
    names = [file.stem for file in files]
    is_video = [file.suffix in VIDEOS for file in files]
    rows = [f"{f.stem}\t{'' if v else f.name}\t{f.name if v else ''}\n" for f, v in zip(files, is_video, strict=True)]
    (data / "stimuli.tsv").write_text("stimulus\taudio\tvideo\n" + "".join(rows))
    held_out = names[-1:] if tr else names[-4:]
    samples = [f"{name}\t{'test' if name in held_out else 'train'}\t{name if tr else 1}\n" for name in names]
    samples = [row for row in samples for _ in range(n_samples or 1)]
    (data / "samples.tsv").write_text("stimulus\tsplit\trun\n" + "".join(samples))
    (data / "responses").mkdir(exist_ok=True)
    noise = np.random.default_rng(0).standard_normal((len(samples), 4))
    np.save(data / "responses/sub-01.npy", noise if responses is None else responses)
    return {
        "name": "media",
        "dataset": {"kind": "arrays", "root": "data", **({"tr": tr} if tr else {})},
        "features": features,
        "models": {name: {"features": name, **({"delays": [0]} if tr else {})} for name in features},
    }


def computed_rows(folder, file, tr, *settings, device="cpu"):
    """For each of some features' settings, the `FeatureValues` of one file. No study is planned or fitted."""
    files = {"video" if file.suffix in VIDEOS else "audio": {"clip": locate(file)}}
    stimuli = StimulusSet("set", Tokens.untimed(["clip"]), "the table", **files)
    dataset = Dataset(tr, stimulus_sets=[stimuli])
    features = [FEATURE_KINDS.find(own["kind"]).model_validate(own) for own in settings]
    needs = {str(number): {"set": survey_feature(own, stimuli, dataset)} for number, own in enumerate(features)}
    graph = TaskGraph({str(own): own.fingerprint() for own in feature_files(needs)})
    tasks = FeatureTasks(needs, graph)
    keys = [tasks.of(name, [stimuli])[0].key for name in needs]
    store = Store(locate(folder / "store"))
    store.initialise()
    store_tables(graph.tables, store)
    assert not run_locally(graph.tasks(), store, Resources(device, 4 << 30), 1, lambda *_: None)
    return [FeatureValues(key, store.artifact(key)) for key in keys]


def at_samples(features, tr, n_samples):
    """As a model gets them, before scaling: (samples, features) at the times 0, tr, ..."""
    nothing = np.zeros(n_samples, int)
    rows = Rows(texts(["clip"] * n_samples), tr * np.arange(n_samples), nothing.astype(bool), nothing)
    return Grid(rows, tr).sampler([features])(slice(None))


def stored(finished, feature):
    """The `FeatureValues` of a feature's tasks."""
    tasks = [task for task in finished.record["tasks"] if (task["stage"], task.get("feature")) == ("features", feature)]
    return [FeatureValues(task["key"], finished._store.artifact(task["key"])) for task in tasks]
