"""scan_files, beside a search by regular expression of what the files were made from."""

import bz2
import gzip
import io
import lzma
import os
import pty
import random
import re
import subprocess
import sys
import tarfile
import threading
import zipfile

import gillnet
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

MATCHER = gillnet.Matcher(["cod", "sjø"])
WORDS = ["cod", "sjø", "plaice ", "\n"]
TEXT = "".join(random.Random(3).choices(WORDS, k=400)).encode()


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def write(name, contents):
    with open(name, "wb") as file:
        file.write(contents)


def rows_of(batches):
    return [tuple(row.values()) for batch in batches for row in batch.tolist()]


def expected(path, member, text=TEXT):
    found = re.finditer("(cod)|(sjø)".encode(), text)
    line = [text.count(b"\n", 0, end) + 1 for end in range(len(text))]
    lines = ["", *text.decode().split("\n")]
    return [
        (path, member, n, m.start(), len(m[0]), m.lastindex - 1, m[0].decode(), lines[n])
        for m in found
        for n in [line[m.start()]]
    ]


def zipped(members):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return packed.getvalue()


def test_a_folder_of_packed_files():
    os.makedirs("d/e")
    for name, pack in {
        "a": bytes,
        "b": gzip.compress,
        "c": bz2.compress,
        "e/f": lzma.compress,
    }.items():
        write(f"d/{name}", pack(TEXT))
    write(b"d/\xff", b"cod")
    write("inner", zipped({".hidden": TEXT, "none": b"dab"}))
    with tarfile.open("d/e/g", "w:gz") as archive:
        archive.add("inner")
    write("d/e/h", b"#!cod\n" + zipped({"in": TEXT}))
    os.symlink("..", "d/e/loop")
    table = pa.Table.from_batches(map(pa.record_batch, MATCHER.scan_files("d", text=True)))
    table.validate(full=True)
    assert table.column_names == [
        "path",
        "member",
        "line",
        "offset",
        "length",
        "pattern_id",
        "match",
        "text",
    ]
    assert [tuple(row.values()) for row in table.to_pylist()] == [
        *(row for name in "abc" for row in expected(f"d/{name}", None)),
        *expected("d/e/f", None),
        *expected("d/e/g", "inner:.hidden"),
        *expected("d/e/h", None, b"#!cod"),
        *expected("d/e/h", "in"),
        *expected("d/\\xff", None, b"cod"),
    ]


def test_a_folder_takes_its_place_among_the_files():
    os.makedirs("d/b")
    names = ["a", "b/z", "b.txt", "c"]
    for name in names:
        write(f"d/{name}", b"cod")
    os.symlink("d", "link")
    assert [row[0] for row in rows_of(MATCHER.scan_files("link"))] == [f"link/{n}" for n in names]


def test_no_match_still_gives_the_columns():
    write("a", b"dab")
    write("b", b"cod")
    (empty,), (full,) = MATCHER.scan_files(["a"]), MATCHER.scan_files(["b"])
    assert len(empty) == 0
    assert pa.record_batch(empty).schema == pa.record_batch(full).schema


def test_many_matches_come_in_bounded_batches():
    write("a", b"cod\n" * 200_000)
    batches = list(map(pa.record_batch, MATCHER.scan_files("a")))
    assert max(map(len, batches)) <= 65536
    assert pa.Table.from_batches(batches)["line"].to_pylist() == list(range(1, 200_001))


def test_encodings():
    write("bom", TEXT.decode().encode("utf-16"))
    write("latin", TEXT.decode().encode("latin-1"))
    assert rows_of(MATCHER.scan_files("bom", text=True)) == expected("bom", None)
    found = MATCHER.scan_files("latin", text=True, encoding="latin1")
    assert rows_of(found) == expected("latin", None)
    assert rows_of(MATCHER.scan_files("bom", encoding="bytes")) == []
    with pytest.raises(ValueError, match="no encoding 'klingon'"):
        next(MATCHER.scan_files("bom", encoding="klingon"))


def test_fields():
    write("j", b'{"a": "cod"}\n{"a": "", "b": [{"c": "x\\u0063od"}]}\n')
    write("t", b"b,z\ncod,cod\n")
    assert rows_of(MATCHER.scan_files(["j", "t"], "b", text=True)) == [
        ("j", None, 2, 37, 8, 0, "b[0].c", "cod", '{"a": "", "b": [{"c": "x\\u0063od"}]}'),
        ("t", None, 2, 4, 3, 0, "b", "cod", "cod,cod"),
    ]
    with pytest.raises(OSError, match="no record has the field q"):
        list(MATCHER.scan_files("j", "q"))
    with pytest.warns(UserWarning, match="no record has the field q"):
        list(MATCHER.scan_files("j", ["a", "q"]))


def parquet_of(columns):
    pq.write_table(pa.table(columns), packed := io.BytesIO(), row_group_size=5000)
    return packed.getvalue()


@pytest.mark.parametrize("before", [0, 1000, 300_000])
@pytest.mark.parametrize("after", [0, 1000, 300_000])
def test_long_text_is_cut_round_the_match(before, after):
    line = "€" * before + "cod" + "€" * after
    write("a", line.encode())
    write("p", parquet_of({"s": [line]}))
    from_line, from_value = (row[-1] for row in rows_of(MATCHER.scan_files(["a", "p"], text=True)))
    assert from_line == from_value
    assert re.fullmatch("€*cod€*", from_line)
    assert min(len(line.encode()), 4090) <= len(from_line.encode()) <= 4096


def test_parquet():
    gap = [None] * 9000
    pairs = pa.array([[("k", "cod")], *gap, None], pa.map_(pa.string(), pa.string()))
    columns = {
        "s": pa.array(["ø cod", *gap, "cod"]).dictionary_encode(),
        "n": [1, *gap, 5421],
        "r": [None, *gap, {"tags": [None, "x", "cod"], "ok": True}],
        "m": pairs,
    }
    write("p", parquet_of(columns))
    matcher = gillnet.Matcher(["cod", "42"])
    nested = ("p", None, 9002, 0, 3, 0, "r.tags[2]", "cod", "cod")
    everything = [
        ("p", None, 1, 3, 3, 0, "s", "cod", "ø cod"),
        ("p", None, 1, 0, 3, 0, "m[0].value", "cod", "cod"),
        ("p", None, 9002, 0, 3, 0, "s", "cod", "cod"),
        ("p", None, 9002, 1, 2, 1, "n", "42", "5421"),
        nested,
    ]
    assert rows_of(matcher.scan_files("p", ".", text=True)) == everything
    assert rows_of(matcher.scan_files("p")) == [row[:6] for row in everything]
    assert rows_of(matcher.scan_files("p", "r.tags", text=True)) == [nested]
    with pytest.raises(OSError, match="no record has the field q"):
        list(matcher.scan_files("p", "q"))


def test_parquet_with_a_list_view():
    write("p", parquet_of({"v": pa.array([None, ["dab", "cod"]], pa.list_view(pa.string()))}))
    assert rows_of(MATCHER.scan_files("p", ".")) == [("p", None, 2, 0, 3, 0, "v[1]")]


@pytest.mark.parametrize(
    ("contents", "field", "message"),
    [
        (gzip.compress(b"dab " * 99)[:-9], None, "bad: "),
        (b"Rar!\x1a\x07\x00" + bytes(99), None, "bad: .*RAR"),
        (zipped({"a": b"dab"})[:35], None, "bad"),
        (zipped({"p": parquet_of({"s": ["cod"]})}), None, "bad{p}: a Parquet file"),
        (parquet_of({"s": ["cod"]})[:-9], None, "bad: .*Parquet"),
        ("sjø".encode("latin-1") + b"\n", None, "bad: byte 2 is not UTF-8.* encoding="),
        ("plaice, cod".encode("utf-16le"), None, "bad: .* UTF-16 without a BOM"),
        (b'{"a": "dab"}\n{"a": dab}\n', "a", "bad:2: "),
        (b"dab\n", "a", "bad: this is neither JSON nor"),
    ],
    ids=range(9),
)
def test_what_cannot_be_searched_is_named_after_the_rest(contents, field, message):
    write("bad", contents)
    write("good", b'{"a": "cod"}\n')
    batches = MATCHER.scan_files(["bad", "good"], field)
    assert [row["path"] for row in next(batches).tolist()] == ["good"]
    with pytest.raises(OSError, match=message):
        next(batches)
    with pytest.warns(UserWarning, match=message):
        assert len(rows_of(MATCHER.scan_files(["bad", "good"], field, skip_unsupported=True))) == 1


def test_parquet_without_pyarrow_and_the_count_of_problems(monkeypatch):
    write("p", parquet_of({"s": ["cod"]}))
    monkeypatch.delitem(sys.modules, "gillnet._parquet", raising=False)
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(OSError, match=r"p: a Parquet file needs PyArrow.*\n  and 2 more"):
        list(MATCHER.scan_files(["p"] * 7))
    with pytest.raises(FileNotFoundError):
        MATCHER.scan_files(["p", "absent"])


def test_leaving_early_ends_the_search():
    write("a", b"cod\n" * 500_000)
    batches = MATCHER.scan_files("a")
    next(batches)
    (thread,) = (each for each in threading.enumerate() if each.name == "gillnet")
    batches.close()
    thread.join(30)
    assert not thread.is_alive()


def test_the_bar_on_a_terminal_and_ctrl_c():
    program = """
import gillnet, gillnet._progress
gillnet._progress.DELAY = 0
try:
    list(gillnet.Matcher(["cod"]).scan_files("/dev/zero"))
except KeyboardInterrupt:
    print("interrupted")
"""
    ours, theirs = pty.openpty()
    command = [sys.executable, "-c", program]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=theirs) as child:
        os.close(theirs)
        try:
            shown = b""
            while not re.search(rb"\] 0 of 1 files, [1-9][0-9,]* MB searched", shown):
                shown += os.read(ours, 999)
            child.send_signal(2)
            assert (child.communicate(timeout=30)[0], child.returncode) == (b"interrupted\n", 0)
        finally:
            child.kill()
            os.close(ours)
