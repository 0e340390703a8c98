"""Random JSON, and what Python's json says is in it."""

import json
import re

from naive import occurrences

PATTERNS = ["evil", "a/b", "é😀", "12", 'x"']
SEARCH = [part for each in PATTERNS for part in ("-e", each)]
PIECES = [*PATTERNS, "\n", "\\", " ", "n", "_", "u0065", "\t"]
FILLERS = ["", "some text", "q" * 70, "C:\\", "ж"]


def random_value(rng, hit_rate, depth=0):
    kind = rng.randrange(8 if depth < 3 else 5) if depth else 7
    if kind < 3:
        pieces = PIECES if rng.random() < hit_rate else FILLERS
        return "".join(rng.choices(pieces, k=rng.randint(1, 3)))
    if kind == 3:
        return rng.choice([12, -3.12] if rng.random() < hit_rate else [0, -7, 0.5, 1e30, 2e-9])
    if kind == 4:
        return rng.choice([True, False, None])
    values = [random_value(rng, hit_rate, depth + 1) for _ in range(rng.randint(0, 4))]
    keys = rng.sample(["a", "b", "a.b", "c", "ab"], len(values))
    return values if kind == 5 else dict(zip(keys, values, strict=True))


def dumps(rng, value, **options):
    options = {"separators": rng.choice([(",", ":"), (", ", ": ")])} | options
    text = json.dumps(value, ensure_ascii=rng.random() < 0.5, **options)
    text = text.replace("/", rng.choice(["/", "\\/"]))
    return text.replace("vil", rng.choice(["vil", "v\\u0069l"]))


def leaves(value, name=""):
    """The name and text of each string and number."""
    if isinstance(value, dict):
        for key, child in value.items():
            yield from leaves(child, f"{name}.{key}" if name else key)
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from leaves(child, f"{name}[{index}]")
    elif value is not None and not isinstance(value, bool):
        yield name, value if isinstance(value, str) else json.dumps(value)


def matches_in(value, path, flag=""):
    for name, text in leaves(value):
        keys = re.sub(r"\[\d+]", "", name).lstrip(".")
        if path != "." and not f"{keys}.".startswith(f"{path}."):
            continue
        if flag == "-x":
            ids = [PATTERNS.index(line) for line in text.split("\n") if line in PATTERNS]
        else:
            ids = [id for *_, id in occurrences(PATTERNS, text, words=flag == "-w")]
        yield from ((name, id) for id in ids)


def is_json(line):
    def refuse(word):
        raise ValueError(word)

    try:
        json.loads(line, parse_constant=refuse)
    except ValueError:
        return not line.strip(" \t\r")
    return True


def mutated(rng, line):
    at = rng.randrange(len(line))
    added = rng.choice([*'{}[]:,"\\ 0-+.eEtu\x01\t', "", "", "true", "{}", '"a":'])
    return line[:at] + added + line[at + rng.choice([0, 1, 1, 2]) :]
