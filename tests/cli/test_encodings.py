"""Text in other encodings than UTF-8, beside Python's codecs."""

import time

import pytest
from packing import COUNT, SCAN, as_zip, hits, on_any_threads, pack, through
from support import TIMEOUT, next_line, objects, output, refusal, run, start, write

WIDE = ["utf-16le", "utf-16be", "utf-32le", "utf-32be"]
LINES = {
    **dict.fromkeys([*WIDE, "gb18030"], "🐟 é herring 鰊\n"),
    "latin1": "é herring ÿ\n",
    "cp1252": "€ herring “\n",
    "cp037": "é herring !\n",  # EBCDIC
    "shift_jis": "表 herring 鰊\n",
    "euc-kr": "청어 herring\n",
    "iso-2022-jp": "表示 herring 鰊\n",  # these two have states
    "utf-7": "鰊鰊 herring é\n",
}
# The head, the pieces that are decoded or checked at once, and the blocks that are searched.
EDGES = [96 << 10, 256 << 10, (96 + 256) << 10, 512 << 10, 1 << 20]
TEXT_SEARCH = ["scan", "-e", "herring", "-e", "café"]


@pytest.mark.parametrize("encoding", LINES)
def test_a_named_encoding(encoding):
    text = LINES[encoding] * 30_000
    write("text", text.encode(encoding))
    expected = (0, hits("text", text.encode()), "")
    assert on_any_threads(*SCAN, "--encoding", encoding, "text") == expected
    assert output("grep", "--encoding", encoding, LINES[encoding][0], "text") == text


@pytest.mark.parametrize("encoding", WIDE)
def test_a_bom_says_what_the_text_is_wherever_it_lies(encoding):
    text = LINES[encoding] * 3
    saved = ("\ufeff" + text).encode(encoding)
    write("box", as_zip({"text.gz": pack("gzip", saved)}))
    expected = hits("text", text.encode()) + hits("box{text.gz}", text.encode())
    for options in ([], ["--encoding", "latin1"], ["--encoding", "utf-8"]):
        assert output(*SCAN, *options, write("text", saved), "box") == expected
    assert objects(output(*SCAN, "--json", "text"))[0]["encoding"] == encoding.upper()
    for options in (["--encoding", "bytes"], ["--record-size", "4"], ["--no-decompress"]):
        assert output(*COUNT, *options, "text", status=1) == "0\n"
    assert output(*COUNT, stdin="\ufeff".encode(encoding), status=1) == "0\n"


def test_a_utf8_bom_stays_and_overrules_the_option():
    text = "\ufeffé herring".encode()
    assert output(*SCAN, "--encoding", "latin1", stdin=text) == hits("-", text)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-32", "iso-2022-jp", "shift_jis"])
def test_characters_that_trickle_in(encoding):
    with start("grep", "--encoding", encoding, "鰊") as process:
        for byte in "表\n鰊 表\n".encode(encoding):
            process.stdin.write(bytes([byte]))
            time.sleep(0.004)
        assert next_line(process).decode() == "鰊 表\n"
        process.stdin.close()
        assert process.wait(TIMEOUT) == 0


def test_names_that_cannot_be_used():
    for name in ("klingon", "latin1//IGNORE", ""):
        assert "is not one that iconv knows" in refusal(*SCAN, "--encoding", name)
    assert "byte order" in refusal(*SCAN, "--encoding", "utf-16", stdin=b"h\0")
    assert "cannot go with" in refusal(*SCAN, "--encoding", "latin1", "--record-size", "2")


def test_utf16_without_a_bom_is_named():
    write("sea/text", "a herring\n".encode("utf-16le"))
    done = run(*COUNT, "-r", "sea")
    assert done.returncode == 2 and b"sea/text: this looks like UTF-16" in done.stderr
    assert "UTF-16" in refusal(*SCAN, "--replace", "x", "sea/text")


def filled(size, encoding="utf-8"):
    """Text of this many bytes."""
    line = (b"." * 1016 + b"herring\n").decode().encode(encoding)
    return (line * (size // len(line) + 1))[:size]


@pytest.mark.parametrize("edge", EDGES[:3])
@pytest.mark.parametrize("shift", [-4, -2, 0, 2])
def test_a_bad_character_ends_the_search_at_its_place(edge, shift):
    good = "\ufeff".encode("utf-16le") + filled(edge + shift - 2, "utf-16le")
    rest = filled(9000, "utf-16le")
    write("text", good + b"\x3d\xd8" + rest)
    status, printed, message = on_any_threads(*SCAN, "text")
    assert (status, printed) == (2, hits("text", good.decode("utf-16").encode()))
    assert f"text: not valid UTF-16LE at byte {len(good)}; --encoding" in message
    whole = good + "🐟".encode("utf-16le") + rest
    assert output(*SCAN, stdin=whole) == hits("-", whole.decode("utf-16").encode())


def test_text_that_ends_inside_a_character():
    done = run(*SCAN, stdin="herring".encode("utf-16") + b"x")
    assert (done.returncode, done.stdout) == (2, b"-\t1\t0\therring\n")
    assert b"not valid UTF-16LE at byte 16" in done.stderr


# Each way of reading: anywhere in a file, in order, and from what another thread has unpacked.
WAYS = {"file": bytes, "in order": through("lz4"), "read ahead": through("zstd -1")}


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("edge", EDGES)
def test_a_byte_that_is_not_utf8_is_found_at_any_edge(way, edge):
    """Text that is whole passes, however it is cut. Nothing from a bad byte on is copied."""
    rest = filled(300_000)
    for shift, bad in [(-3, b"\xf0\x9f\x90."), (-1, b"\xe9."), (0, b"\x80"), (1, b"\xff")]:
        good = filled(edge + shift)
        write("text", WAYS[way](good + "🐟".encode() + rest))
        assert on_any_threads(*TEXT_SEARCH, "-c", "text")[::2] == (0, ""), shift
        write("text", WAYS[way](good + bad + rest))
        status, printed, message = on_any_threads(*TEXT_SEARCH, "text")
        assert (status, printed) == (2, hits("text", good + bad + rest)), shift
        assert f"text: byte {len(good)} is not UTF-8" in message and "--encoding" in message
        status, printed, message = on_any_threads(*TEXT_SEARCH, "--replace", "x", "text")
        assert status == 2 and f"text: byte {len(good)} is not UTF-8" in message, shift
        assert good.replace(b"herring", b"x").startswith(printed.encode()), shift


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("size", [1024, 1 << 20])
def test_a_last_character_that_is_cut(way, size):
    done = run(*TEXT_SEARCH, "-c", write("text", WAYS[way](filled(size) + b"\xe2\x82")))
    assert done.returncode == 2 and f"byte {size} is not UTF-8".encode() in done.stderr


@pytest.mark.parametrize("field", [[], ["--field", "a"]])
@pytest.mark.parametrize("gap", [0, 40_000])
def test_a_search_that_ends_early_minds_only_the_bytes_behind_its_answer(field, gap):
    hit, stray, plain = b'{"a":"herring"}\n', b'{"a":"caf\xe9"}\n', b'{"a":"cod"}\n' * gap
    write("before", stray + plain + hit)
    write("after", hit + plain + stray)
    search = ["grep", "--decompress", *TEXT_SEARCH[1:], *field]
    assert output(*search, "-l", "before", "after") == "before\nafter\n"
    assert output(*search, "-m1", "after") == hit.decode()
    for options in ["-m1", "-lv"]:
        done = run(*search, options, "before")
        assert done.returncode == 2 and b"byte 9 is not UTF-8" in done.stderr


def test_a_byte_that_is_not_utf8_is_not_copied_from_a_damaged_file():
    packed = pack("gzip", b"caf\xe9 herring\n" * 100)[:-1]
    done = run(*TEXT_SEARCH, "--replace", "x", "--threads=1", write("text", packed))
    assert done.returncode == 2 and b"\xe9" not in done.stdout


def test_when_stray_bytes_are_no_trouble():
    write("text", b"\xe9 herring")
    assert output(*COUNT, "text") == "1\n"
    assert output(*TEXT_SEARCH, "-c", "--encoding", "utf-8", "text") == "1\n"
    assert output(*TEXT_SEARCH, "-c", write("binary", b"\0\xe9 herring")) == "1\n"


@pytest.mark.parametrize("encoding", LINES)
def test_replacing_keeps_the_encoding(encoding):
    has_bom = encoding in WIDE[::3]
    text = "\ufeff" * has_bom + LINES[encoding] * 20_000 + LINES[encoding][0]
    mark = LINES[encoding][0]
    options = [] if has_bom else ["--encoding", encoding]
    write("text", text.encode(encoding))
    done = run(*SCAN, *options, "--replace", mark, "--threads", "5", "text")
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout == through(f"iconv -f utf-8 -t {encoding}")(
        text.replace("herring", mark).encode()
    )


def test_a_replacement_that_the_encoding_lacks():
    done = run(*SCAN, "--encoding", "latin1", "--replace", "鰊", stdin=b"\xe9 herring")
    assert done.returncode == 2 and b"cannot convert UTF-8 to latin1" in done.stderr
    assert b"herring" not in done.stdout
