"""Files that are damaged, lack a track or have the wrong length; and odd ones that are fine."""

import av
import numpy as np
import pytest

from cortiflow.data import media
from cortiflow.data.media import read_header
from cortiflow.errors import InputError
from cortiflow.store.locate import locate
from media_files import computed_rows, flashes, media_study, regular, write_media
from studies import problems, run

MEL = {"kind": "spectrogram", "bands": 4}
MOTION = {"kind": "motion_energy", "size": [8, 8], "spatial_frequencies": 2}


def noise(seconds):
    return 0.1 * np.random.default_rng(0).standard_normal(seconds * 16_000)


def film(path, seconds, sound=True, **options):
    stamps = regular(seconds, 5)
    return write_media(path, noise(seconds) if sound else None, flashes(stamps, [1]), stamps, **options)


def cut(path, share):
    content = path.read_bytes()
    path.write_bytes(content[: int(share * len(content))])
    return path


@pytest.mark.parametrize("share", [0.5, 0.95])
@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "m4a", "mp4", "mkv", "webm"])
def test_a_file_that_is_cut_short_is_refused_with_both_lengths(tmp_path, suffix, share):
    path = tmp_path / f"a.{suffix}"
    options = {"movflags": "faststart"} if suffix in ("mp4", "m4a") else None
    if suffix in ("mp4", "mkv", "webm"):
        film(path, 30, options=options)
    else:
        write_media(path, noise(30), options=options)
    assert read_header(locate(path)).length == pytest.approx(30, abs=0.15)
    with pytest.raises(InputError, match=rf"a\.{suffix} is cut short: it should last (30\.|29\.9)\d+ s") as error:
        read_header(locate(cut(path, share)))
    assert float(str(error.value).split()[-2]) == pytest.approx(30 * share, abs=1.5)


def test_files_that_state_no_length_or_lost_their_index(tmp_path):
    with pytest.raises(InputError, match=r"a\.ogg is cut short: it ends after \d"):
        read_header(locate(cut(write_media(tmp_path / "a.ogg", noise(12)), 0.5)))
    with pytest.raises(InputError, match=r"a\.mp4 cannot be read as a sound or video: it is damaged, cut short"):
        read_header(locate(cut(film(tmp_path / "a.mp4", 12), 0.5)))


@pytest.mark.parametrize(
    "content", [b"", b"version https://git-lfs", b"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nb.wav\n"]
)
def test_what_is_no_media_is_refused(tmp_path, content):
    (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.mp4 cannot be read as a sound or video"):
        read_header(locate(tmp_path / "a.mp4"))


def test_odd_files_that_are_whole(tmp_path):
    quiet_start = np.concatenate([np.zeros(16_000), noise(19)])
    untagged = write_media(tmp_path / "a.mp3", quiet_start, options={"write_xing": "0"})
    with_trailer = write_media(tmp_path / "b.mp3", quiet_start)
    with_trailer.write_bytes(with_trailer.read_bytes() + b"TAG" + b"title".ljust(125, b"\0"))
    piped = write_media(tmp_path / "c.wav", quiet_start)
    piped.write_bytes(b"RIFF\xff\xff\xff\xff" + piped.read_bytes()[8:])
    live = film(tmp_path / "d.webm", 20, options={"live": "1"})
    fragmented = film(tmp_path / "e.mp4", 20, options={"movflags": "frag_keyframe+empty_moov"})
    stamps = regular(20, 5)
    brief_sound = write_media(tmp_path / "f.mkv", noise(2), flashes(stamps, []), stamps)
    for file in (untagged, with_trailer, piped, live, fragmented, brief_sound):
        (found,) = computed_rows(tmp_path, file, 2, MEL)
        assert abs(len(found.events.read()) - 40) <= 1, file.name


def test_cover_art_is_no_picture_track(tmp_path):
    with av.open(write_media(tmp_path / "a.mp3", noise(2))) as source, av.open(tmp_path / "b.mp3", "w") as target:
        sound = target.add_stream_from_template(source.streams[0])
        cover = target.add_stream("png", width=8, height=8, pix_fmt="rgb24")
        target.mux([*cover.encode(av.VideoFrame.from_ndarray(np.zeros((8, 8, 3), np.uint8))), *cover.encode()])
        for packet in filter(lambda packet: packet.size, source.demux()):
            packet.stream = sound
            target.mux(packet)
    assert list(read_header(locate(tmp_path / "b.mp3")).lengths) == ["sound"]


def test_limits(tmp_path, monkeypatch):
    stamps = [0, 7 * 3600]
    long = write_media(tmp_path / "long.mkv", None, flashes(stamps, []), stamps)
    with pytest.raises(InputError, match=r"long\.mkv .* it lasts 14\.0 hours, over the limit of 12"):
        read_header(locate(long))
    monkeypatch.setattr(media, "MOST_PIXELS", 500)
    with pytest.raises(InputError, match="its frames have 32 × 18 pixels, over the limit of 500"):
        read_header(locate(film(tmp_path / "a.mp4", 2)))


def test_check_names_every_wrong_file(tmp_path):
    data = tmp_path / "data"
    files = [film(data / "fine.mp4", 40), film(data / "mute.mp4", 40, sound=False), film(data / "brief.mkv", 20)]
    files += [film(data / "long.mp4", 60), cut(film(data / "cut.mkv", 40), 0.5), data / "absent.mp4"]
    study = media_study(tmp_path, files, {"mel": MEL}, 2, 20)
    mute, brief, long, short, absent = problems(tmp_path, study)
    assert "mute.mp4 has no sound track (0 s), only 40.00 s of picture" in mute
    assert "brief.mkv lasts 20.00 s, but the samples of 'brief' go from 0.00 to 38.00 s" in brief
    assert "long.mp4 lasts 60.0" in long
    assert "cut.mkv is cut short" in short
    assert "absent.mp4 does not exist" in absent
    study["features"]["mel"] = MEL | {"slack": 30}
    assert problems(tmp_path, study) == (mute, short, absent)


def test_a_clip_that_follows_another_needs_times_from_its_own_start(tmp_path):
    files = [film(tmp_path / f"data/{name}.mp4", 10) for name in "abcd"]
    study = media_study(tmp_path, files, {"mel": MEL}, 1, 10)
    samples = tmp_path / "data/samples.tsv"
    samples.write_text(samples.read_text().replace("\tb\n", "\ta\n"))
    (problem,) = problems(tmp_path, study)
    assert "the samples of 'b' go from 10.00 to 19.00 s" in problem


def test_a_stimulus_needs_a_file_for_the_kind(tmp_path):
    files = [film(tmp_path / f"data/{name}.mp4", 10) for name in "ab"] + [
        write_media(tmp_path / "data/c.wav", noise(10))
    ]
    study = media_study(tmp_path, files, {"mel": MEL, "motion": MOTION}, 1, 10)
    (problem,) = problems(tmp_path, study)
    assert problem.startswith("features.motion: ")
    assert problem.endswith("gives no video, or several, for 'c'.")
    study["models"].pop("motion")
    rows = "a\t1\ta.mp4\na\t2\tb.mp4\nb\t1\tb.mp4\nb\t2\tn/a\nc\t1\tc.wav\nunshown\t1\t\n"
    (tmp_path / "data/stimuli.tsv").write_text("stimulus\ttime\taudio\n" + rows)
    (problem,) = problems(tmp_path, study)
    assert problem.endswith("gives no audio or video, or several, for 'a'.")


def test_the_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr(media, "find_spec", lambda name: None)
    with pytest.raises(InputError, match="need the extra 'media'"):
        read_header(locate(tmp_path / "a.wav"))


def test_damage_within_a_file_fails_its_task(tmp_path):
    files = [write_media(tmp_path / f"data/{name}.m4a", noise(20)) for name in "abc"]
    content = bytearray(files[1].read_bytes())
    content[len(content) // 2 : len(content) // 2 + 3000] = b"\x55" * 3000
    files[1].write_bytes(content)
    with pytest.raises(InputError, match=r"b\.m4a cannot be read as a sound or video: it is damaged"):
        run(tmp_path, media_study(tmp_path, files, {"mel": MEL}, 1, 20))
