"""Lists, saved indexes and pickles."""

import copy
import pickle
from pathlib import Path

import gillnet
import pytest

FIXTURES = Path(__file__).parent / "fixtures"
TEXT = "Cod, CODS and ſild"
FOUND = [(0, 3, 0, 0), (14, 18, 1, 0)]


@pytest.fixture
def matcher():
    return gillnet.Matcher(["cod", "sild"], ignore_case=True, boundary="word", threads=2)


def assert_same(opened):
    assert (opened.patterns, opened.ignore_case, opened.boundary) == (("cod", "sild"), True, "word")
    assert opened.find(TEXT) == FOUND


def test_save_and_load(matcher, tmp_path):
    matcher.save(tmp_path / "é.gn")
    assert_same(gillnet.Matcher.load(str(tmp_path / "é.gn"), engine="cpu", threads=1))
    assert gillnet.Matcher.load(tmp_path / "é.gn").labels is None


def test_loaded_patterns_are_bytes_unless_all_are_text(tmp_path):
    gillnet.Matcher([b"a", b"\xff"]).save(tmp_path / "index")
    assert gillnet.Matcher.load(tmp_path / "index").patterns == (b"a", b"\xff")


def test_labels_of_an_index_from_the_command_line():
    matcher = gillnet.Matcher.load(FIXTURES / "labelled.gn")
    assert (matcher.patterns, matcher.labels) == (("evil.com", "1.2.3.4"), ("phishing", "scanné"))


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickle(matcher, protocol):
    results = [matcher.find(TEXT), matcher.find(""), matcher.contains([TEXT, ""])]
    opened, *opened_results = pickle.loads(pickle.dumps([matcher, *results], protocol))
    assert_same(opened)
    assert opened_results == results
    assert pickle.loads(pickle.dumps(gillnet.Matcher([b"a"]), protocol)).patterns == (b"a",)


def test_copies(matcher):
    assert_same(copy.deepcopy(matcher))
    assert_same(matcher.with_engine("cpu", threads=1))


def test_the_first_release_s_pickle_opens():
    """Never write this fixture again: add another for a new version."""
    opened, matches, hits = pickle.loads((FIXTURES / "version-1.pickle").read_bytes())
    assert_same(opened)
    assert (matches, hits) == (FOUND, [True, False])


def test_a_pickle_from_a_later_release_is_refused():
    with pytest.raises(ValueError, match="version 2, which needs a newer gillnet"):
        gillnet.Matcher.__new__(gillnet.Matcher).__setstate__((2, "anything"))


def test_a_pickle_opens_without_its_gpu(matcher):
    *state, _, threads = matcher.__getstate__()
    opened = gillnet.Matcher.__new__(gillnet.Matcher)
    opened.__setstate__((*state, "gpu:99", threads))
    with pytest.raises(RuntimeError):
        opened.count(TEXT)
    assert_same(opened.with_engine("cpu"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_lists_as_people_save_them(tmp_path, encoding, newline):
    (tmp_path / "list").write_text("cod\n\n \nsild\ncod", encoding, newline=newline)
    assert_same(gillnet.Matcher.from_file(tmp_path / "list", True, "word"))


def test_list_options(tmp_path):
    (tmp_path / "list").write_text("# feed\nevil[.]com\n\\x00\\xff\n")
    matcher = gillnet.Matcher.from_file(tmp_path / "list", comment="#", escapes=True, refang=True)
    assert matcher.patterns == (b"evil.com", b"\0\xff")


def test_spaces_round_an_entry_are_kept_with_a_warning(tmp_path):
    (tmp_path / "list").write_text("cod\nsild \n")
    with pytest.warns(UserWarning, match="list:2"):
        assert gillnet.Matcher.from_file(tmp_path / "list").patterns == ("cod", "sild ")


def test_an_empty_list_is_refused(tmp_path):
    (tmp_path / "list").write_text("\n")
    with pytest.raises(ValueError, match="list: the list has no entries"):
        gillnet.Matcher.from_file(tmp_path / "list")


def test_files_that_cannot_be_used(matcher, tmp_path):
    for use in (gillnet.Matcher.load, gillnet.Matcher.from_file, matcher.save):
        with pytest.raises(FileNotFoundError, match="absent"):
            use(tmp_path / "absent" / "file")
    matcher.save(tmp_path / "index")
    (tmp_path / "index").write_bytes((tmp_path / "index").read_bytes()[:-9])
    with pytest.raises(ValueError, match="index"):
        gillnet.Matcher.load(tmp_path / "index")
