"""What is released: the installed library, its symbols and its layouts."""

import os
import re
import struct
import subprocess
from pathlib import Path

import pytest

HERE = Path(__file__).parent
ROOT = HERE.parent.parent
EXAMPLES = sorted(path.parent for path in ROOT.glob("examples/*/CMakeLists.txt"))
STRICT = ["-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def run(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    run("cmake", "--install", os.environ["GILLNET_BUILD"], "--prefix", folder)
    return folder


@pytest.fixture(scope="module")
def libraries(prefix):
    return prefix / os.environ["GILLNET_LIBDIR"]


def build_with_pkg_config(libraries, source, program, static=False, others=()):
    environment = os.environ | {"PKG_CONFIG_PATH": str(libraries / "pkgconfig")}
    query = [
        "pkg-config",
        "--cflags",
        "--libs",
        "gillnet",
        *others,
        *(["--static"] if static else []),
    ]
    flags = run(*query, env=environment).split()
    if static:
        flags[flags.index("-lgillnet")] = "-l:libgillnet.a"
    folder = run("pkg-config", "--variable=libdir", "gillnet", env=environment).strip()
    run("cc", "-std=c11", *STRICT, source, *flags, f"-Wl,-rpath,{folder}", "-o", program)
    return program


def test_exactly_the_listed_symbols_are_exported(libraries):
    exported = run("nm", "-D", "--defined-only", "-j", libraries / "libgillnet.so").split()
    assert sorted(exported) == (HERE / "symbols.txt").read_text().split()


def test_every_declared_function_is_exported(prefix):
    headers = "".join(path.read_text() for path in prefix.glob("include/gillnet/*.h"))
    declared = re.findall(r"^GILLNET_API[^(;]*?(\w+)\(", headers, re.MULTILINE)
    assert sorted(declared) == (HERE / "symbols.txt").read_text().split()


def test_the_static_library_keeps_to_its_prefixes(libraries):
    names = run("nm", "--defined-only", "--extern-only", "-j", libraries / "libgillnet.a").split()
    assert [name for name in names if not re.match(r"gillnet_|gn_|.*\.o:$", name)] == []


def test_the_library_needs_only_libc(libraries):
    needed = re.findall(r"NEEDED.*\[(.*)\]", run("readelf", "-d", libraries / "libgillnet.so"))
    assert "libc.so.6" in needed
    assert [name for name in needed if not re.match(r"lib(c|m|dl|pthread)\.|ld-", name)] == []


def test_the_library_never_prints_or_exits(libraries):
    used = run("nm", "-D", "--undefined-only", "-j", libraries / "libgillnet.so").split()
    forbidden = {"stdout", "stderr", "printf", "puts", "perror", "exit", "_exit", "err", "errx"}
    forbidden |= {
        "abort",
        "assert_fail",
        "_Exit",
        "quick_exit",
        "putchar",
        "vprintf",
        "warn",
        "warnx",
        "error",
    }
    # A fortified build calls printf as __printf_chk.
    assert forbidden.isdisjoint(re.sub(r"^__|(_chk)?@.*", "", name) for name in used)


@pytest.mark.parametrize("language", [["cc", "-xc", "-std=c99"], ["c++", "-xc++", "-std=c++11"]])
def test_each_header_stands_alone(prefix, language):
    headers = prefix.glob("include/gillnet/*.h")
    run(*language, *STRICT, "-fsyntax-only", f"-I{prefix}/include", *headers)


@pytest.mark.parametrize("static", [False, True])
def test_a_program_for_the_first_release_still_works(libraries, tmp_path, static):
    program = build_with_pkg_config(libraries, HERE / "release_0_1.c", tmp_path / "old", static)
    assert run(program) == "ok\n"


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda path: path.name)
def test_an_example_builds_with_the_cmake_package(prefix, tmp_path, example):
    options = [f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror"]
    run("cmake", "-G", "Ninja", "-S", example, "-B", tmp_path, *options)
    run("cmake", "--build", tmp_path)


def test_the_word_counter_counts(libraries, tmp_path):
    source = ROOT / "examples/count_words/count_words.c"
    program = build_with_pkg_config(libraries, source, tmp_path / "count_words")
    words = ROOT / "examples/demo/words.txt"
    text = (ROOT / "examples/demo/sample.txt").read_text()
    counts = {w: len(re.findall(rf"(?i)\b{w}\b", text)) for w in words.read_text().splitlines()}
    assert run(program, words, input=text) == "".join(f"{n}\t{w}\n" for w, n in counts.items())


def test_the_words_of_each_packet_are_found(libraries, tmp_path):
    source = ROOT / "examples/packet_words.c"
    program = build_with_pkg_config(libraries, source, tmp_path / "words", others=["libpcap"])
    capture = struct.pack("<IHHiIII", 0xA1B2C3D4, 2, 4, 0, 0, 65535, 1)
    for frame in (b"\0\0Salmon\0cod", b"plaice co", b"d, sea trout"):
        capture += struct.pack("<IIII", 0, 0, len(frame), len(frame)) + frame
    command = [program, ROOT / "examples/demo/words.txt", tmp_path / "capture"]
    command[-1].write_bytes(capture)
    assert run(*command) == "1\tsalmon\n1\tcod\n3\tsea trout\n"
    command[-1].write_bytes(capture[:-1])
    cut = subprocess.run(command, capture_output=True, text=True)
    assert (cut.returncode, "truncated" in cut.stderr) == (2, True)


def test_the_manual_s_program_prints_what_it_says(libraries, tmp_path):
    manual = (ROOT / "docs/library.md").read_text()
    source, printed = re.search(r"```c\n(.*?)```.*?```text\n(.*?)```", manual, re.DOTALL).groups()
    (tmp_path / "first.c").write_text(source)
    assert (
        run(build_with_pkg_config(libraries, tmp_path / "first.c", tmp_path / "first")) == printed
    )


def test_the_installed_command_runs(prefix):
    assert run(prefix / "bin/gillnet", "scan", "--count", "-e", "an", input="banana") == "2\n"


def test_a_program_can_normalize(libraries, tmp_path):
    program = build_with_pkg_config(libraries, HERE / "loose.c", tmp_path / "loose")
    assert run(program) == "2 1\n"
