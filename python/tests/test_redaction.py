"""Replacing by a function or a mask, loose matching, and runs of words."""

import io
import pickle

import gillnet
import naive
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st


@given(naive.cases() | naive.cases(binary=True), st.sampled_from(["cover", "longest", "first"]))
def test_function_and_mask(case, match):
    patterns, rows, options = case
    matcher = gillnet.Matcher(patterns, **options)
    found = naive.find(patterns, rows, match, **options)
    mask = "█" if isinstance(patterns[0], str) else b"*"

    def mirror(text):
        return text[::-1] + mask

    assert matcher.replace(rows, mirror, match) == naive.replace(found, rows, mirror)
    masked = naive.replace(found, rows, lambda text: mask * len(text))
    assert matcher.replace(rows, match=match, mask=mask) == masked


def test_a_function_on_many_blocks_may_use_the_matcher():
    matcher = gillnet.Matcher(["ab", "bc"], threads=3)
    rows = pa.chunked_array([["abc" + "." * 2000 + "ab", None] * 2000] * 2)
    replaced = matcher.replace(rows, lambda text: str(matcher.count(text)))
    assert replaced == ["2" + "." * 2000 + "1", None] * 4000


@pytest.mark.parametrize(
    ("data", "arguments", "error", "message"),
    [
        ("a", {}, TypeError, "either a replacement or a mask"),
        ("a", {"replacement": "x", "mask": "*"}, TypeError, "either a replacement or a mask"),
        ("a", {"mask": "**"}, ValueError, "single character"),
        (b"a", {"mask": "█"}, ValueError, "single byte"),
        ("a", {"replacement": str.encode}, TypeError, "must return str, not bytes"),
        (pa.chunked_array([["a" * 9000]]), {"replacement": float}, ValueError, "could not convert"),
        (pa.array(["a"]), {"replacement": lambda _: "\ud800"}, ValueError, "surrogates"),
    ],
)
def test_bad_replacements(data, arguments, error, message):
    with pytest.raises(error, match=message):
        gillnet.Matcher(["a"]).replace(data, **arguments)


def test_count_by_row_keeps_an_index_and_cuts_records():
    matcher = gillnet.Matcher(["a"])
    assert matcher.count_by_row(pd.Series({"x": "aa", "y": None})).to_dict() == {"x": 2, "y": 0}
    assert matcher.count_by_row(b"aab.a", record_size=2) == [2, 0, 1]


@pytest.mark.parametrize(
    ("normalize", "text"),
    [
        ("space", "Zoé \n\u00a0Ra\u00adfi"),
        (["punctuation"], "Zoé -- Rafi"),
        (["accents"], "Zoe Ráfi"),
        ("space,compatibility", "Ｚoé  Raﬁ"),
    ],
)
def test_normalize(normalize, text, tmp_path):
    (tmp_path / "list").write_text("Zoé Rafi\n")
    assert not gillnet.Matcher(["Zoé Rafi"]).contains(text)
    for matcher in (
        pickle.loads(pickle.dumps(gillnet.Matcher(["Zoé Rafi"], normalize=normalize))),
        gillnet.Matcher.from_file(tmp_path / "list", normalize=normalize),
    ):
        assert matcher.find([None, f"€ {text}!"]) == [(2, 2 + len(text), 0, 1)]
        assert matcher.replace(f"€ {text}!", "X") == "€ X!"


@pytest.mark.parametrize("ignore_case", [False, True])
def test_an_entry_of_which_nothing_is_left(ignore_case, tmp_path):
    entries, options = ["a-b", "-\u200b-", "c"], {"normalize": "punctuation"}
    (path := tmp_path / "list").write_text("\n".join(entries))
    with pytest.raises(ValueError, match=r"pattern 1, '.*': normalizing .*skip_unsupported"):
        gillnet.Matcher(entries, ignore_case, **options)
    with pytest.raises(ValueError, match="allow entry 0, '!': normalizing"):
        gillnet.Matcher(["a"], ignore_case, allow=["!"], **options)
    with pytest.raises(ValueError, match="list:2: normalizing"):
        gillnet.Matcher.from_file(path, ignore_case, **options)

    options["skip_unsupported"] = True
    with pytest.warns(UserWarning, match="pattern 1"):
        matcher = gillnet.Matcher(entries, ignore_case, **options)
    for each in matcher, pickle.loads(pickle.dumps(matcher)):
        assert each.count_by_pattern("a b -\u200b- c c") == [1, 0, 2]
    with pytest.warns(UserWarning, match="pattern 0"):
        assert gillnet.Matcher(["--"], ignore_case, **options).count("a -- b") == 0
    with pytest.warns(UserWarning, match="list:2: normalizing"):
        assert gillnet.Matcher.from_file(path, ignore_case, **options).patterns == ("a-b", "c")


def test_normalize_refuses():
    with pytest.raises(ValueError, match="normalize takes any of space"):
        gillnet.Matcher(["a"], normalize=["case"])
    with pytest.raises(TypeError, match="line end"):
        gillnet.Matcher(["a b"], normalize="space").count(io.StringIO("a\nb"))


@given(st.data(), st.integers(1, 4))
def test_ngrams_are_the_shared_runs_of_words(data, n):
    words = st.lists(st.sampled_from(["a", "b", "ab", "é"]), min_size=n, max_size=9)
    gaps = st.sampled_from([" ", "\n", ", ", " — ", "_", " \u200b "])
    passages, text = data.draw(st.lists(words, max_size=4)), data.draw(words)

    def spell(words):
        return "".join(word + data.draw(gaps) for word in words)

    def runs(words):
        return {tuple(words[i : i + n]) for i in range(len(words) - n + 1)}

    matcher = gillnet.Matcher.from_ngrams(map(spell, passages), n)
    found = {int(matcher.labels[i]) for i in matcher.find(spell(text).upper()).pattern_id}
    assert found == {i for i, passage in enumerate(passages) if runs(passage) & runs(text)}


def test_a_short_passage_is_named():
    with pytest.warns(UserWarning, match="1 of the passages have fewer than 2 words.* number 1"):
        matcher = gillnet.Matcher.from_ngrams(["a b, c", "d!"], 2)
    assert (matcher.patterns, matcher.labels) == (("a b", "b, c"), ("0", "0"))


def test_an_invisible_letter_is_no_word():
    matcher = gillnet.Matcher.from_ngrams(["a \u3164 \u3164 b"], 2)
    assert (len(matcher), matcher.count("a b"), matcher.count("a c")) == (1, 1, 0)


@pytest.mark.parametrize(
    ("passages", "remedy"), [({"q1": "a b c"}, r"values\(\)"), ("a b c", r"\[passage\]")]
)
def test_passages_are_a_list(passages, remedy):
    with pytest.raises(TypeError, match=remedy):
        gillnet.Matcher.from_ngrams(passages, 2)
