"""Motion energy against pymoten, and speech networks against a batched transformers loop."""

import tempfile
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from pathlib import Path
from typing import Any

import av
import numpy as np
import scipy.fft
import torch
import transformers
import yaml

from cortiflow.compute.tiles import tiles
from cortiflow.features.media.energy import EnergyStream, FilterBank, lightness
from cortiflow.features.motion_energy import MotionEnergy
from cortiflow_pipelines.workers.resident import watching
from features import ours
from timing import Row, median_of_three, timed

FPS = 24
SIZE = (72, 128)
RATE = 16_000
ENCODERS = {"openai/whisper-tiny": 4, "facebook/wav2vec2-base-960h": 12}
"""With their depths."""
_SHOT_SECONDS = 2
_CONTEXT = 16
_STRIDE = 4
_PYMOTEN_BATCHES = [(128, None), (128, 500), (512, None)]  # of filters and frames
_PEER_SHARE = 5  # The peers do a fifth of the long jobs, or less.


def shots(count: int, size: tuple[int, int]) -> Iterator[Any]:
    """Frames of coloured textures with a natural spectrum, which the camera sweeps over, with a cut now and then."""
    rng = np.random.default_rng(0)
    height, width = size
    for number in range(count):
        if not (since := number % (_SHOT_SECONDS * FPS)):
            noise = rng.normal(size=(2 * height, 2 * width, 3)).astype(np.float32)
            radius = np.hypot(np.fft.fftfreq(2 * height)[:, None], np.fft.rfftfreq(2 * width)) + 1 / height
            texture = scipy.fft.irfft2(scipy.fft.rfft2(noise, axes=(0, 1)) / radius[..., None] ** 1.3, axes=(0, 1))
            scene = (128 + 45 * texture / texture.std()).clip(0, 255).astype(np.uint8)
            speed = rng.uniform(-0.2, 0.2, 2) / FPS
        top, left = ((0.5 + since * speed) * size).astype(int)
        yield np.ascontiguousarray(scene[top : top + height, left : left + width])


def our_energy(frames: Any, device: str) -> Any:
    stream = EnergyStream(FilterBank(MotionEnergy().gabors, SIZE, torch.device(device)))
    ends = np.arange(1, len(frames) + 1) / FPS
    parts = [stream.add(torch.from_numpy(frames[own]).to(device), ends[own])[1] for own in tiles(len(frames), 128)]
    return torch.cat([*parts, stream.finish()[1]]).cpu().numpy()


def pymoten_energy(frames: Any, backend: str, n_filters: int, n_frames: int | None) -> Any:
    import moten

    used = moten.backend.set_backend(backend)
    pyramid = moten.get_default_pyramid(SIZE, FPS)
    batches = {"batch_size": n_filters, "stimulus_batch_size": n_frames}
    return used.to_numpy(pyramid.project_stimulus_batched(used.asarray(frames), **batches))


def quickest_pymoten(frames: Any, device: str) -> tuple[str, int, int | None]:
    backends = ("numpy", "torch") if device == "cpu" else ("torch_cuda",)
    options = [(backend, n_filters, n_frames) for backend in backends for n_filters, n_frames in _PYMOTEN_BATCHES]
    best = min(options, key=lambda option: timed(pymoten_energy, frames, *option)[0])
    print(f"  pymoten is quickest with the back end, and the filters and frames at once, of {best}")
    return best


def race_filters(shrink: int, device: str) -> Row:
    frames = np.stack([lightness(torch.from_numpy(frame)).numpy() for frame in shots(3000 // shrink, SIZE)])
    doubles = frames.astype(float)  # pymoten's filters are float64.
    peer_seconds, expected = median_of_three(pymoten_energy, doubles, *quickest_pymoten(doubles, device))
    seconds, found = median_of_three(our_energy, frames, device)
    # pymoten's row is one frame after its filter's centre, and it has black beyond the ends.
    least = min(np.corrcoef(*pair)[0, 1] for pair in zip(found[8:-9].T, expected[9:-8].T, strict=True))
    print(f"  {found.shape[1]:,} filters, whose least r with pymoten's is {least:.7f}")
    return Row("motion energy", "pymoten", peer_seconds, seconds, 8, least > 0.99)


def write_study(folder: Path, files: list[Path], column: str, seconds: int, features: dict[str, Any]) -> None:
    """Each file is a run of so many seconds."""
    rows = [f"{file.stem}\t{file.name}\n" for file in files]
    (folder / "stimuli.tsv").write_text(f"stimulus\t{column}\n" + "".join(rows))
    rows = [f"{file.stem}\t{'test' if file is files[0] else 'train'}\t{file.stem}\n" for file in files]
    (folder / "samples.tsv").write_text("stimulus\tsplit\trun\n" + "".join(row * (seconds // 2) for row in rows))
    (folder / "responses").mkdir()
    np.save(folder / "responses/one.npy", np.random.default_rng(0).normal(size=(len(files) * (seconds // 2), 2)))
    models = {name: {"features": name} for name in features}
    study = {"dataset": {"kind": "arrays", "root": ".", "tr": 2}, "features": features, "models": models}
    (folder / "study.yaml").write_text(yaml.safe_dump(study))


def write_films(files: list[Path], seconds: int) -> None:
    """720p H.264 at 3 Mbit/s. One shot is encoded, and its packets are repeated."""
    count = _SHOT_SECONDS * FPS
    with av.open(shot := files[0].with_name("shot.mp4"), "w") as container:
        stream: Any = container.add_stream("libx264", rate=FPS, width=1280, height=720, bit_rate=3_000_000)
        for frame in shots(count, (720, 1280)):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame)))
        container.mux(stream.encode())
    for file in files:
        with av.open(file, "w") as target:
            for start in range(0, seconds, _SHOT_SECONDS):
                with av.open(shot) as source:
                    if not start:
                        stream = target.add_stream_from_template(source.streams[0])
                    packets: list[Any] = [packet for packet in source.demux() if packet.size]
                    for packet in packets:
                        packet.pts += round(start / packet.time_base)
                        packet.dts += round(start / packet.time_base)
                        packet.stream = stream
                    target.mux(packets)


def race_film(shrink: int, device: str) -> Row:
    import moten

    each = 200 // shrink
    n_frames = 3 * each * FPS
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_films(files := [folder / f"{number}.mp4" for number in range(3)], each)
        write_study(folder, files, "video", each, {"motion": {"kind": "motion_energy"}})
        with watching(1 << 40) as watched:
            seconds, found = timed(ours, folder, device)
        read = partial(moten.io.video2luminance, str(files[0]), SIZE, n_frames // (2 * _PEER_SHARE))
        reading, frames = timed(read)
        megabits = 8e-6 * files[0].stat().st_size / each
    enough = np.tile(frames, (2, 1, 1))  # so that building the filters counts for little
    filtering, expected = timed(pymoten_energy, enough, *quickest_pymoten(enough, device))
    steps = expected[1 : 1 + len(frames) // 12 * 12].reshape(-1, 12, expected.shape[1]).mean(1)
    r = np.corrcoef(found["motion"][1 : len(steps) - 1].ravel(), steps[1:-1].ravel())[0, 1]
    print(f"  {megabits:.1f} Mbit/s; the process peaks at {watched.peak / 2**30:.2f} GiB; r over all values {r:.4f}")
    peer_seconds = n_frames * (reading / len(frames) + filtering / len(enough))
    is_right = r > 0.99 and (device != "cpu" or watched.peak < 1 << 30)
    return Row("film to motion energy", "pymoten", peer_seconds, seconds, 6, is_right, extrapolated=True)


def write_sound(file: Path, samples: Any) -> None:
    with av.open(file, "w") as container:
        stream: Any = container.add_stream("pcm_f32le", rate=RATE, layout="mono")
        frame = av.AudioFrame.from_ndarray(samples[None], "flt", "mono")
        frame.sample_rate = RATE
        frame.time_base = Fraction(1, RATE)
        container.mux([*stream.encode(frame), *stream.encode()])


def load(name: str, device: str) -> tuple[Any, Any]:
    model = transformers.AutoModel.from_pretrained(name).eval().to(device)
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model
    return encoder, transformers.AutoFeatureExtractor.from_pretrained(name)


def loop(encoder: Any, extractor: Any, windows: list[Any], batch: int) -> Any:
    """What a lab's script does: every layer's mean over the last stride of each window, all of one length."""
    last = slice(50 * (len(windows[0]) // RATE - _STRIDE), 50 * len(windows[0]) // RATE)
    found = []
    for part in tiles(len(windows), batch):
        inputs = extractor(windows[part], sampling_rate=RATE, return_tensors="pt").to(encoder.device)
        with torch.inference_mode(), torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            states = encoder(**inputs, output_hidden_states=True).hidden_states
        found.append(torch.cat([state[:, last].mean(1) for state in states], 1).cpu().numpy())
    return np.vstack(found)


def race_speech(shrink: int, device: str) -> Row:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    each = max(2 * _CONTEXT, 100 // shrink // _STRIDE * _STRIDE)
    time = np.arange(each * RATE) / RATE
    samples = (0.1 * np.random.default_rng(0).normal(size=len(time)) * np.sin(9 * time) ** 2).astype(np.float32)
    common = {"kind": "audio", "context": _CONTEXT, "stride": _STRIDE}
    features = {
        str(depth): common | {"model": name, "layers": list(range(depth + 1))} for name, depth in ENCODERS.items()
    }
    for name in ENCODERS:  # Neither side's time has downloads or imports in it.
        load(name, device)
    with tempfile.TemporaryDirectory() as name:
        files = [Path(name) / f"{number}.wav" for number in range(3)]
        for file in files:
            write_sound(file, samples)
        write_study(Path(name), files, "audio", each, features)
        seconds, found = timed(ours, Path(name), device)
    windows = [samples[max(0, end - _CONTEXT) * RATE : end * RATE] for end in range(_STRIDE, each + 1, _STRIDE)]
    n_short = _CONTEXT // _STRIDE - 1
    whole = windows[n_short:] * 3
    some = whole[: len(whole) // _PEER_SHARE if device == "cpu" else None]
    total = worst = 0.0
    for name, depth in ENCODERS.items():
        loading, parts = timed(load, name, device)
        sizes = (1, 4) if device == "cpu" else (8, 32)
        batch = min(sizes, key=lambda size: timed(loop, *parts, whole[: max(sizes)], size)[0])
        first = sum(timed(loop, *parts, [window], 1)[0] for window in windows[:n_short])
        rest, expected = timed(loop, *parts, some, batch)
        own = found[str(depth)][::_STRIDE][n_short : len(windows)][: len(some)]  # Rows are stored every second.
        error = float(np.abs(own - expected[: len(own)]).max() / np.abs(expected).max())
        peer_seconds = loading + 3 * first + rest * len(whole) / len(some)
        print(f"  {name}: {peer_seconds:.1f} s in batches of {batch}, largest difference {error:.1e} of the largest")
        total += peer_seconds
        worst = max(worst, error)
    return Row("speech networks", "a transformers loop", total, seconds, 2, worst < 1e-4, len(some) < len(whole))
