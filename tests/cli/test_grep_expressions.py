"""gillnet grep -E, -G and -P beside GNU grep, on random expressions, inputs and flags."""

import pytest
from support import rounds, write
from test_grep_differential import choose_environment, choose_flags, choose_text, compare

ALPHABETS = ["ab ", "abAB_-1 ", "ab.*+(", "aяЯé —", "ab\r\t1"]
CLASSES = [".", "[ab]", "[^a]", "[a-c1]", "[^ b]", "[[:alpha:]]", "[[:digit:]_]", "[]a]", "[b-]"]
CLASSES += [r"\w", r"\W", r"\s", r"\S"]
REPEATS = ["*", "+", "?", "{2}", "{1,}", "{0,2}", "{1,3}"]
ANCHORS = {
    "-E": [r"\b", r"\<", r"\>"],
    "-G": [r"\b", r"\<", r"\>"],
    "-P": [r"\b", "(?!a)", "(?<=b)"],
}


class Writer:
    """Assertions stay outside repeats, where GNU grep's two engines disagree with each other."""

    def __init__(self, rng, syntax, letters):
        self.rng, self.syntax, self.letters = rng, syntax, letters

    def operator(self, text):
        marked = "(){}|+?" if self.syntax == "-G" else ""
        return "".join("\\" + each if each in marked else each for each in text)

    def atom(self, depth):
        kind = self.rng.random()
        if kind < 0.2 and depth:
            return self.operator("(") + self.alternatives(depth - 1) + self.operator(")")
        if kind < 0.45:
            return self.rng.choice(CLASSES + [r"\d", r"[^\W1]"] * (self.syntax == "-P"))
        letter = self.rng.choice(self.letters)
        return "\\" * (letter in (".*" if self.syntax == "-G" else ".*+(")) + letter

    def piece(self, depth):
        if self.rng.random() < 0.65:
            return self.atom(depth)
        lazy = "?" * (self.syntax == "-P" and self.rng.random() < 0.3)
        return self.atom(depth) + self.operator(self.rng.choice(REPEATS)) + lazy

    def sequence(self, depth):
        return "".join(self.piece(depth) for _ in range(self.rng.randint(1, 3)))

    def alternatives(self, depth):
        count = self.rng.choice([1, 1, 2, 3])
        return self.operator("|").join(self.sequence(depth) for _ in range(count))

    def expression(self):
        def branch():
            start, end = (self.rng.choice([*[""] * 12, e, e, *ANCHORS[self.syntax]]) for e in "^$")
            return start + self.sequence(2) + end

        return self.operator("|").join(branch() for _ in range(self.rng.choice([1, 1, 2])))


def choose_case(rng, syntax):
    flags, arguments = choose_flags(rng)
    # docs/grep.md lists how GNU grep slips in marking words, and lines after the last selected.
    while (
        "-F" in flags
        or (flags & {"-o", "--color=always"} and "-w" in flags)
        or {"-x", "-v", "-m"} <= flags
    ):
        flags, arguments = choose_flags(rng)
    # GNU grep -P cannot then be kept from PCRE2's machine code: see compare().
    only_ascii = syntax == "-P" and flags & {"-w", "-x"}
    letters = rng.choice([each for each in ALPHABETS if each.isascii() or not only_ascii])
    writer = Writer(rng, syntax, letters)
    for _ in range(1 if syntax == "-P" else rng.choice([1, 1, 2, 4])):
        arguments += ["-e", writer.expression()]
    return flags, [each.encode() for each in letters], arguments


@pytest.mark.parametrize("syntax", ["-E", "-G", "-P"])
def test_small_inputs(syntax):
    for number, rng in rounds(70):
        flags, letters, arguments = choose_case(rng, syntax)
        terminator = b"\0" if "-z" in flags else b"\n"
        text = choose_text(rng, letters, [], rng.choice([1, 5, 40]), [terminator])
        arguments += rng.choice([[], [write("text", text)]])
        compare(number, arguments, choose_environment(rng, [0, 1, 5, 64]), text, syntax=syntax)


@pytest.mark.parametrize("syntax", ["-E", "-P"])
def test_inputs_of_many_blocks(syntax):
    for number, rng in rounds(5):
        flags, letters, arguments = choose_case(rng, syntax)
        terminator = b"\0" if "-z" in flags else b"\n"
        pieces = [choose_text(rng, letters, [], 40, [terminator]) for _ in range(10)]
        text = b"".join(rng.choices([*pieces, b"#" * 300], k=150))
        arguments += rng.choice([[], [write("text", text)]])
        env = choose_environment(rng, [0, 100, 4096])
        compare(number, arguments, env, text, ["--threads", "3"], syntax)


@pytest.mark.parametrize("locale", ["C", "C.UTF-8"])
@pytest.mark.parametrize(
    ("syntax", "expressions"),
    [
        ("-E", ["", "()", "a|", "^*", "*a", "a{", "a{,2}", "a{1", "a**", ")", "a^", "$b", "^.$"]),
        ("-E", ["(", "[a", "[b-a]", "a{2,1}", "[[:no:]]", "[:alpha:]", "a\\", r"\`a", r"a\'"]),
        ("-G", ["*a", r"\(*a\)", "^*", "a^", "a$b", "a+", "a|b", "a{2}", r"\(^a\)", r"b\|^a"]),
        ("-G", [r"\(", r"\)", r"a\{1", r"[\]", "[[=a=]]", "[[.-.]]", "[^a]", r"a\B", r"a\{,1\}"]),
        ("-P", ["", "(?i)É", r"\x{e9}", r"\p{Lu}", r"\Qa+\E", "(?x) a b", "a{,2}", "(", "^.$"]),
    ],
)
def test_corners_of_each_syntax(locale, syntax, expressions):
    text = "a\n\naa\n*a\na{\na{1\na+\na|b\na{2}\na^\na$b\n)\n\\\n-\né\nÉ\nab\n".encode() + b"\xff\n"
    for expression in expressions:
        for search in ["-an", "-aob"]:
            compare(0, [search, "-e", expression], {"LC_ALL": locale}, text, syntax=syntax)


@pytest.mark.parametrize("syntax", ["-E", "-G", "-P"])
@pytest.mark.parametrize("search", ["-ob", "-xo", "-n"])
def test_words(syntax, search):
    for expression in ["a*", "ab*", "a.b"]:
        compare(
            0,
            ["-w", search, "-e", expression],
            {},
            "\na\néa aa ab\nabb_ a-b\n".encode(),
            syntax=syntax,
        )


@pytest.mark.parametrize("syntax", ["-E", "-P"])
def test_a_late_nul_ends_a_line_of_a_mapped_file(syntax):
    text = b"x\n" * 2_500_000 + b"a" + b"#" * 900_000 + b"\0b\n"
    for expression in ["a.*b", "^b", "a#*$"]:
        compare(0, ["-c", "-e", expression, write("text", text)], {}, syntax=syntax)
