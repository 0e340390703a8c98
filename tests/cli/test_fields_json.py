"""--field on JSON in every layout, beside Python's json and jq."""

import gzip
import json
import subprocess

import pytest
from packing import as_tar, on_any_threads
from random_json import SEARCH, dumps, is_json, leaves, matches_in, mutated, random_value
from support import TIMEOUT, next_line, objects, output, refusal, rounds, run, start, write


def setting(rng):
    """Batches of any size, on any instruction set that this machine has."""
    sets = [None, "portable"]
    if run("scan", "-e", "a", env={"GILLNET_INSTRUCTION_SET": "avx2"}).returncode == 1:
        sets.append("avx2")
    return {
        "GILLNET_BLOCK_SIZE": str(rng.choice([0, 100, 700, 5000])),
        "GILLNET_INSTRUCTION_SET": rng.choice([*sets, *sets[::2]]) or "",
    }


def test_lines_with_few_hits_or_many():
    for number, rng in rounds(12):
        hit_rate = rng.choice([0.003, 0.03, 0.5])
        records = [random_value(rng, hit_rate) for _ in range(3000)]
        text = rng.choice(["\n", "\r\n"]).join(dumps(rng, each) for each in records)
        name = write("log", rng.choice([bytes, bytes, gzip.compress])(text.encode()))
        path, flag = rng.choice(["a", "a.b", "."]), ["", "-w", "-x"][number % 3]
        expected = [
            (line, *found)
            for line, record in enumerate(records, 1)
            for found in matches_in(record, path, flag)
        ]
        search = ["scan", *SEARCH, *flag.split(), "--field", path, name]
        env = setting(rng)
        _, printed, messages = on_any_threads(*search, "--json", env=env)
        found = [(each["line"], each["field"], each["id"]) for each in objects(printed)]
        assert (found, messages) == (expected, ""), number
        assert run(*search, "-c", env=env).stdout == b"%d\n" % len(expected)
        firsts = objects(run(*search, "--json", "--match", "line", env=env).stdout)
        assert [each["line"] for each in firsts] == sorted({line for line, *_ in expected})


def test_a_hit_is_traced_to_its_line_through_any_escapes():
    """Several lines share each 64 bytes, and escapes shorten the text that is searched."""
    for number, rng in rounds(3):
        escapes = ["\\/", "\\n", "\\u0041", "\\u20ac", "\\ud83d\\ude00", "x"]
        values = [
            "".join(
                rng.choices([*escapes, "Z", "\\u005a"], [200] * 6 + [1, 1], k=rng.randint(0, 4))
            )
            for _ in range(150_000)
        ]
        name = write("log", "".join(f'["{each}"]\n' for each in values))
        found = output("grep", "-n", "--field", ".", "Z", name).splitlines()
        expected = [i for i, each in enumerate(values, 1) if "Z" in json.loads(f'"{each}"')]
        assert [int(line.split(":")[0]) for line in found] == expected, number


def test_every_malformed_line_is_reported():
    """The batches are so small that most have no other bad line to give them away."""
    for number, rng in rounds(6):
        lines = ['{"a":1}']
        for _ in range(4000):
            lines.append(mutated(rng, dumps(rng, random_value(rng, 0))))
            lines.append(json.dumps({"b": "z" * rng.randint(100, 170)}))
        env = setting(rng) | {"GILLNET_BLOCK_SIZE": "200"}
        name = write("log", "\n".join(lines))
        done = run("scan", "-e", "absent", "--field", "a", name, env=env)
        reported = [int(each.split(b":")[2]) for each in done.stderr.splitlines()]
        assert reported == [i for i, line in enumerate(lines, 1) if not is_json(line)], number


@pytest.mark.parametrize("indent", [None, 1])
@pytest.mark.parametrize("block_size", ["0", "3"])
def test_numbers_that_only_python_writes(indent, block_size):
    def text(word):
        numbers = [float("nan"), float("inf"), -float("inf")]
        return (json.dumps({"n": numbers, "a": word}, indent=indent) + "\n") * 50

    replace = ["scan", "--field", ".", "-e", "evil", "--replace", "X", write("log", text("evil"))]
    assert output(*replace, env={"GILLNET_BLOCK_SIZE": block_size}) == text("X")


LAYOUTS = {
    "array": lambda records: [records],
    "wrapper": lambda records: [{"Records": records}],
    "two wrappers": lambda records: [{"Records": records[:7]}, {"Records": records[7:]}],
    "values": lambda records: records,
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_documents(layout):
    for number, rng in rounds(4):
        records = [{"a": 1}] + [random_value(rng, 0.1) for _ in range(300)]
        documents = LAYOUTS[layout](records)
        indent = [None, 2, "\t", 0][number % 4]
        between = "\n" if indent else ""
        text = between.join(dumps(rng, each, indent=indent) for each in documents).encode()
        path = "Records.a" if "wrapper" in layout else "a"
        search, env = [*SEARCH, "--field", path, write("doc", text)], setting(rng)

        found = objects(on_any_threads("scan", "--json", *search, env=env)[1])
        expected = [each for document in documents for each in matches_in(document, path)]
        assert [(each["field"], each["id"]) for each in found] == expected, number
        for each in found:
            written = text[each["offset"] :][: each["length"]]
            assert json.loads(b'"%s"' % written) == each["pattern"]
            assert each["line"] == text.count(b"\n", 0, each["offset"]) + 1

        chosen = [each for each in records if any(matches_in(each, "a"))]
        others = [each for each in records if each not in chosen]
        assert output("scan", "-c", "--match", "line", *search, env=env) == f"{len(chosen)}\n"
        assert by_jq(output("grep", *search, env=env)) == chosen
        assert by_jq(output("grep", "-v", *search, env=env)) == others
        output("grep", "--output-dir", "kept", *search, env=env)
        with open("kept/doc") as copy:
            unwrap = {"array": ".[]", "values": "."}.get(layout, ".Records[]")
            assert by_jq(copy.read(), unwrap) == chosen

        redacted = by_jq(output("scan", "--replace", "\\", *search, env=env))
        assert not any(each for document in redacted for each in matches_in(document, path))
        for before, after in zip(documents, redacted, strict=True):
            changed = {x[0] for x, y in zip(leaves(before), leaves(after), strict=True) if x != y}
            assert changed == {name for name, _ in matches_in(before, path)}


def by_jq(text, program="."):
    return objects(subprocess.check_output(["jq", "-c", program], input=text.encode()))


@pytest.mark.parametrize(
    "first",
    ['{"a":', '{"a":[', '{"b":1,', '{"a":"ev', 'x","a","y"]}', "a", "[12:00] started", "[{", "}"],
)
@pytest.mark.parametrize("path", ["a", "."])
def test_a_malformed_first_line_does_not_hide_json_lines(first, path):
    text = f"{first}\n" + '{"a":"evil","b":1,"c":2}\n' * 3
    done = run("scan", "--json", "--field", path, "-e", "evil", stdin=text)
    assert [each["line"] for each in objects(done.stdout)] == [2, 3, 4]
    assert done.returncode == 2
    assert done.stderr.count(b"\n") == 1 and b"not JSON" in done.stderr


def test_a_damaged_document_is_searched_up_to_the_damage_and_from_the_next():
    text = (
        '{\n "a": "evil",\n "b": 1,\n "c": ?,\n "a": "evil"\n}\n{\n "a": "evil"\n}\n{"a": ["evil"'
    )
    search = ["scan", "--field", "a", "-e", "evil"]
    done = run(*search, "--json", stdin=text)
    assert [each["line"] for each in objects(done.stdout)] == [2, 8, 10]
    assert done.stderr.decode().splitlines() == [
        "gillnet: -:4: not JSON: a value should come (byte 7)",
        "gillnet: -:10: not JSON: the text ends too soon (byte 14)",
    ]
    done = run(*search, "--replace", "X", stdin=text)
    assert (done.returncode, done.stdout) == (2, b'{\n "a": "X",\n "b": 1,\n "c": ')
    assert b":4: not JSON: a value should come (byte 7); the copy ends there" in done.stderr


def test_long_lines_among_short_ones():
    short, values = '{"a":"evil"}\n', ",".join(['"x"'] * 400_000)
    good, bad = f'{{"a":["evil",{values},"evil"]}}\n', f'{{"a":["evil",{values}}}\n'
    name = write("log", short * 50_000 + good + short + bad + short * 50_000)
    search = ["scan", "--field", "a", "-e", "evil", name]
    status, printed, messages = on_any_threads(*search, "--replace", "X")
    assert printed == (short * 50_000 + good + short * 50_001).replace("evil", "X")
    assert (status, messages.count("\n")) == (2, 1) and "log:50003: not JSON" in messages
    found = objects(run(*search, "--json").stdout)[50_001:50_004]
    assert [(each["line"], each["field"]) for each in found] == [
        (50_001, "a[400001]"),
        (50_002, "a"),
        (50_004, "a"),
    ]


@pytest.mark.parametrize("before", ["", '{"a":1}\n'], ids=["document", "lines"])
def test_a_string_too_long_to_hold(before):
    unit = "\\u0065vil\\ud83d\\ude00" + "z" * 989
    text = f'{before}{{"b":"{unit * 9000}","a":["{unit * 10_000}","evil😀"]}}\n'
    search = ["scan", "--field", "a", "-e", "evil😀", "-e", "😀" + "z" * 989, write("log", text)]
    found = objects(output(*search, "--json"))
    first = text.index('"a":["') + 6
    offsets = [first + i * len(unit) + skip for i in range(10_000) for skip in (0, 9)]
    assert [each["offset"] for each in found[:-1]] == offsets
    assert {(each["field"], each["length"]) for each in found} == {
        ("a[0]", 21),
        ("a[0]", 1001),
        ("a[1]", 8),
    }
    redacted = objects(output(*search, "--replace", "X"))[-1]
    assert redacted == objects(text)[-1] | {"a": ["X" * 10_000, "X"]}


def test_more_matches_than_a_thread_keeps():
    name = write("log", (json.dumps({"a": "z" * 999}) + "\n") * 600)
    search = ["scan", "--per-pattern", "--field", "a", "-e", "z", "-e", "zz", name]
    assert on_any_threads(*search) == (0, "599400\tz\n598800\tzz\n", "")


@pytest.mark.parametrize("key", ["rare", "r\\u0061re"])
def test_a_path_that_only_one_line_has(key):
    lines = '{"a":"some text"}\n' * 60_000
    name = write("log", f'{lines}{{"b":{{"{key}":null}}}}\n{lines}')
    search = ["scan", "-c", "-e", "evil", name, "--field"]
    assert on_any_threads(*search, "b.rare") == (1, "0\n", "")
    assert "no record has --field a.rare" in refusal(*search, "a.rare")


def test_a_pipe_of_bare_strings_is_answered_at_once():
    with start("scan", "--field", ".", "-e", "evil") as process:
        process.stdin.write(b'"\\u0065vil"\n')
        assert next_line(process) == b"-\t1\t1\tevil\n"
        process.stdin.close()


def test_members_and_encodings():
    document = json.dumps({"Records": [{"ip": "x"}, {"ip": "évil"}]}, indent=1, ensure_ascii=False)
    members = {"a.json.gz": gzip.compress(document.encode()), "b.json": document.encode("utf-16")}
    name = write("trail.tar", as_tar(members))
    found = objects(output("scan", "--json", "--field", "Records.ip", "-e", "évil", name))
    assert [(each["member"], each["field"], each["line"]) for each in found] == [
        (member, "Records[1].ip", 7) for member in members
    ]


def test_a_file_that_has_no_records_gets_one_message():
    write("logs/events", '{"a":"evil"}\n')
    write("logs/notes", "some, words\nand evil\n" * 50)
    write("logs/readme", 'It reads\nsuch lines:\n{"a":"evil"}\nand\nothers\n')
    write("logs/void", "")
    done = run("scan", "-r", "-c", "--field", "a", "-e", "evil", "logs")
    assert (done.returncode, done.stdout) == (2, b"2\n")
    assert done.stderr.decode().splitlines() == [
        "gillnet: logs/notes: this is neither JSON nor a table with a column 'a'",
        "gillnet: logs/readme:1: not JSON: a value should come (byte 1); "
        "3 more records are bad too",
    ]
    assert "neither JSON" in refusal("scan", "-c", "--field", "a", "-e", "evil", "logs/notes")


@pytest.mark.parametrize(
    ("first", "each"),
    [
        ("", '{\n  "a": "evil"\n}\n'),
        ("[", '{"a":"evil"},'),
        ("b,a\n", "1,evil\n"),
        ("#separator \\x09\n#fields\ta\n", "evil\n"),
    ],
)
def test_a_pipe_is_answered_record_by_record(first, each):
    with start("scan", "--field", "a", "-e", "evil") as process:
        process.stdin.write(first.encode())
        for _ in range(3):
            process.stdin.write(each.encode() + b"\n")
            assert next_line(process).endswith(b"evil\n")
        process.stdin.close()
        assert process.wait(TIMEOUT) == (2 if first == "[" else 0)
