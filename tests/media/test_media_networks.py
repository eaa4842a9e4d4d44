"""Speech encoders on sounds and vision networks on frames, against plain loops over transformers."""

import av
import numpy as np
import pytest
import torch
import transformers
from av.video.reformatter import Interpolation
from transformers.models.auto.image_processing_auto import AutoImageProcessor

from cortiflow.errors import InputError
from media_files import computed_rows, regular, write_media
from networks import SPEECH, save_network

RATE = 16_000
ACCURATE = Interpolation.AREA | Interpolation.ACCURATE_RND | Interpolation.FULL_CHR_H_INT


@pytest.fixture(scope="module")
def speech_networks(tmp_path_factory):
    return {kind: str(save_network(tmp_path_factory.mktemp(kind), kind)) for kind in SPEECH}


def noise(seconds, seed=0):
    rng = np.random.default_rng(seed)
    count = round(seconds * RATE)
    return (0.1 * rng.standard_normal(count) * np.sin(np.arange(count) / 900) + 0.01).astype(np.float32)


def float_wav(path, samples):
    return write_media(path, samples, codec="pcm_f32le")


def plain_tokens(name, windows):
    """For each window, the tokens of its own length, with all layers side by side."""
    model = transformers.AutoModel.from_pretrained(name).eval()
    encoder = model.get_encoder() if model.config.is_encoder_decoder else model
    extractor = transformers.AutoFeatureExtractor.from_pretrained(name)
    for window in windows:
        with torch.inference_mode():
            output = encoder(**extractor(window, sampling_rate=RATE, return_tensors="pt"), output_hidden_states=True)
        layers = [*output.hidden_states[:-1], output.last_hidden_state]
        yield torch.cat(layers, 2)[0, : round(50 * len(window) / RATE)].numpy()


def assert_close(found, expected):
    assert found.shape == np.shape(expected)
    assert np.abs(found - expected).max() < 1e-4 * np.abs(expected).max()


@pytest.mark.parametrize("kind", SPEECH)
def test_a_row_is_the_end_of_a_window(tmp_path, speech_networks, kind, device):
    samples = noise(5.4)
    settings = {"kind": "audio", "model": speech_networks[kind], "context": 3, "layers": [0, 1, 2]}
    (found,) = computed_rows(tmp_path, float_wav(tmp_path / "a.wav", samples), 0.8, settings, device=device)
    ends = np.minimum(6400 * np.arange(1, 15), len(samples))
    windows = plain_tokens(speech_networks[kind], [samples[max(0, end - 3 * RATE) : end] for end in ends])
    n_old = (np.minimum(ends, 3 * RATE) - np.diff(ends, prepend=0)) // 320
    assert_close(found.values.read(), [tokens[count:].mean(0) for tokens, count in zip(windows, n_old, strict=True)])
    assert np.allclose(found.events.read().time, 0.4 * np.arange(1, 15))


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2-large"])
def test_early_layers_are_the_same_alone(tmp_path, speech_networks, kind):
    file = float_wav(tmp_path / "a.wav", noise(2))
    settings = {"kind": "audio", "model": speech_networks[kind], "context": 1}
    first, last = computed_rows(tmp_path / "both", file, 1, settings | {"layers": 0}, settings)
    for layers, expected in ((0, first), (-1, last)):
        (alone,) = computed_rows(tmp_path / str(layers), file, 1, settings | {"layers": layers})
        assert_close(alone.values.read(), expected.values.read())


@pytest.mark.parametrize("kind", ["whisper", "wav2vec2"])
def test_a_trial_is_the_mean_over_its_own_length(tmp_path, speech_networks, kind):
    samples = noise(1.3)
    settings = {"kind": "audio", "model": speech_networks[kind], "context": 4, "layers": [0, 1, 2]}
    (found,) = computed_rows(tmp_path, float_wav(tmp_path / "a.wav", samples), None, settings)
    assert_close(found.values.read(), [tokens.mean(0) for tokens in plain_tokens(speech_networks[kind], [samples])])
    (short,) = computed_rows(tmp_path, float_wav(tmp_path / "b.wav", samples[:100]), None, settings)
    assert short.values.read().shape == (1, 3 * 48)


@pytest.mark.parametrize("name", ["openai/whisper-tiny", "facebook/wav2vec2-base-960h"])
def test_real_encoders_on_real_speech(tmp_path, real_data, name):
    with av.open(real_data / "media/198-209-0000.ogg") as container:
        samples = np.hstack([frame.to_ndarray()[0] for frame in container.decode(audio=0)])[: 3 * RATE]
    layers = list(range(5 if "whisper" in name else 13))
    settings = {"kind": "audio", "model": name, "layers": layers}
    (found,) = computed_rows(tmp_path, float_wav(tmp_path / "a.wav", samples), 3, settings)
    first, second = plain_tokens(name, [samples[:24_000], samples])
    assert_close(found.values.read(), [first.mean(0), second[75:].mean(0)])


def test_bfloat16_is_close(tmp_path, speech_networks, device):
    file = float_wav(tmp_path / "a.wav", noise(2))
    settings = {"kind": "audio", "model": speech_networks["wav2vec2"], "context": 1}
    exact, rounded = computed_rows(tmp_path, file, 1, settings, settings | {"precision": "bfloat16"}, device=device)
    assert 1e-4 < np.abs(exact.values.read() - rounded.values.read()).max() < 0.1


def test_unfit_models_and_settings_are_refused(tmp_path, speech_networks, networks):
    file = float_wav(tmp_path / "a.wav", noise(1))
    whisper = {"kind": "audio", "model": speech_networks["whisper"], "context": 2}
    for changed, message in [
        ({"model": str(networks["bert"])}, "is no speech encoder"),
        ({"context": 5}, "takes 4 s of sound"),
        ({"stride": 3}, "no longer than 'context'"),
        ({"layers": 3}, "has the layers 0 to 2, not 3"),
        ({"step": 0.6}, "at most half of the TR"),
    ]:
        with pytest.raises(InputError, match=message):
            computed_rows(tmp_path, file, 1, whisper | changed)


def test_vision_sees_the_frame_at_the_middle_of_each_period(tmp_path, networks, device):
    stamps = regular(3, 10)
    frames = np.repeat(np.linspace(10, 240, 30).astype(np.uint8), 32 * 32 * 3).reshape(30, 32, 32, 3)
    file = write_media(tmp_path / "a.mp4", None, frames, stamps, quality="0")
    with av.open(file) as container:
        decoded = [frame.to_image(interpolation=ACCURATE) for frame in container.decode(video=0)]
    folder = networks["vit"]
    with torch.inference_mode():
        pixels = AutoImageProcessor.from_pretrained(folder, backend="pil")(decoded[2::5], return_tensors="pt")
        expected = transformers.AutoModel.from_pretrained(folder)(**pixels).last_hidden_state[:, 0].numpy()
    settings = {"kind": "vision", "model": str(folder)}
    (timed,) = computed_rows(tmp_path, file, 1, settings, device=device)
    (trial,) = computed_rows(tmp_path, file, None, settings, device=device)
    assert_close(timed.values.read(), expected)
    assert_close(trial.values.read(), timed.values.read().mean(0, keepdims=True))


def test_a_real_vision_network_on_a_real_film(tmp_path, real_data):
    file = real_data / "media/bigbuckbunny.mp4"
    (found,) = computed_rows(tmp_path, file, 4, {"kind": "vision", "model": "facebook/dinov2-small", "fps": 0.5})
    with av.open(file) as container:
        shown = [frame.to_image().resize((224, 224), 3) for frame in container.decode(video=0) if frame.time in (1, 3)]
    processor = AutoImageProcessor.from_pretrained("facebook/dinov2-small", backend="pil")
    with torch.inference_mode():
        pixels = processor(shown, do_resize=False, do_center_crop=False, return_tensors="pt")
        expected = transformers.AutoModel.from_pretrained("facebook/dinov2-small")(**pixels).last_hidden_state[:, 0]
    similarity = np.corrcoef(found.values.read()[:2], expected)[:2, 2:]
    assert similarity.diagonal().min() > 0.995 > similarity[0, 1]
