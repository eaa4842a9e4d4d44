import contextlib

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cortiflow.data.textgrid import parse_textgrid, read_textgrid
from cortiflow.data.transcript import read_transcript
from cortiflow.errors import InputError
from cortiflow.simulate.textgrid import LAYOUTS, format_textgrid
from cortiflow.store.locate import locate

TIERS = {
    "phone": [(0, 0.5, "sp"), (0.5, 0.7, "k"), (0.7, 0.9, "AE1"), (0.9, 2, "{LG}")],
    "word": [(0, 0.5, "{BR}"), (0.5, 0.9, " Café "), (0.9, 1.5, ""), (1.5, 2, "sentence_end")],
}
intervals = st.lists(st.tuples(st.floats(0, 1e4), st.floats(0, 1e4), st.text()), max_size=5).map(sorted)


@given(st.dictionaries(st.text(), intervals, max_size=3), st.sampled_from(LAYOUTS))
def test_any_labels_survive_in_every_layout(tiers, layout):
    assert {tier.name: tier.intervals for tier in parse_textgrid(format_textgrid(tiers, layout))} == tiers


@given(st.sampled_from(LAYOUTS), st.integers(0, 600), st.integers(0, 30), st.text('"!.e-[]=019 \n', max_size=5))
def test_damaged_text_parses_or_raises_value_error(layout, start, length, inserted):
    text = format_textgrid(TIERS, layout)
    tiers = []
    with contextlib.suppress(ValueError):
        tiers = parse_textgrid(text[:start] + inserted + text[start + length :])
    assert all(isinstance(interval.start, float) for tier in tiers for interval in tier.intervals)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_words_and_phonemes_are_cleaned_and_timed_at_midpoints(tmp_path, layout, encoding):
    (tmp_path / "a").write_text(format_textgrid(TIERS, layout), encoding, newline="\r\n")
    words, phones = read_transcript(locate(tmp_path / "a"), "a")
    assert (list(words.text), list(phones.text)) == (["café"], ["K", "AE"])
    assert [*words.time, *phones.time] == pytest.approx([0.7, 0.6, 0.8])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_truncated_file_is_named(tmp_path, layout):
    text = format_textgrid(TIERS, layout)
    (tmp_path / "cut.TextGrid").write_text(text[: text.index('"{LG}"')])
    with pytest.raises(InputError, match=r"cut.TextGrid cannot be read as a TextGrid: it ends too early"):
        read_textgrid(locate(tmp_path / "cut.TextGrid"))


@pytest.mark.parametrize(
    ("story", "counts"), [("life", (2209, 6720)), ("legacy", (1892, 6095)), ("wheretheressmoke", (1836, 5595))]
)
def test_real_stories_in_the_three_layouts(real_data, story, counts):
    location = locate(real_data / "moth/derivative/TextGrids" / f"{story}.TextGrid")
    assert tuple(map(len, read_transcript(location, story))) == counts


def test_files_from_other_programs(real_data):
    tiers = {path.stem: read_textgrid(locate(path)) for path in (real_data / "textgrids").glob("*.TextGrid")}
    assert len(tiers) == 7
    assert tiers["mary"][0].intervals[2].text == tiers["mary_longfile"][0].intervals[2].text == "ə"
    assert tiers["mary"] == tiers["mary_with_negative_zero"]
    assert tiers["mary"][2].is_points
    assert tiers["bobby_words_with_newlines"][0].intervals[1].text == '"""BOBBY"""\nNoun'
    assert tiers["bobby_words_with_newlines"][0] == tiers["bobby_words_with_newlines_longfile"][0]
    assert len(tiers["bobby_phones_elan"][0].intervals) == 15
    assert [tier.name for tier in tiers["all_tiers_have_the_same_name"]] == ["Mary"] * 3
