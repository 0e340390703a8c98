#!/usr/bin/env python3
"""Write benchmark workloads: pattern lists, haystacks, and workloads.tsv, which pairs them.

Without --corpus the data is synthetic. With it, each *.list file under that folder is a workload
over the folder's *.txt and *.log files. The adversarial workloads are always written.
With --everyday, it writes synthetic lists of eight kinds that people often bring, and no others.
Rows of an existing workloads.tsv are kept, and their files are left as they are.
"""

import argparse
import random
import uuid
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate
from pathlib import Path

MANIFEST = "workloads.tsv"
CLIFFS = ["url-prefix", "hashes-short", "a-runs", "zero-signatures"]
CLIFFS += ["nested", "infixes", "paths", "sparse-rows", "bits"]
EVERYDAY = ["ipv4-100k", "phones-1m", "uuids-100k", "kmers-100k", "russian-5k", "short-100"]
EVERYDAY += ["mixed-20k", "phrases-100k"]
TO_CYRILLIC = str.maketrans("abcdefghiklmnoprstuvwy", "абцдефгхиклмнопрстувшы")
URL_PREFIX = "https://downloads.example.com/releases/stable/packages/"
# Each letter about as often as in English.
CONSONANTS = "ttttttnnnnnssssrrrrhhhllldddccmmfpgwybvk"
VOWELS = "eeeeeaaaoooiiiu"
ENDINGS = ["", "", "", "s", "s", "ed", "ing", "er", "ly", "tion"]
SUFFIXES = ["com", "com", "com", "com", "net", "org", "io", "de", "ru", "com.br"]


@dataclass(frozen=True)
class Workload:
    name: str
    patterns: Path
    haystack: Path
    flags: list[str]


def read_manifest(folder: Path) -> list[Workload]:
    manifest = folder / MANIFEST
    lines = manifest.read_text().splitlines() if manifest.exists() else []
    rows = (line.split("\t") for line in lines)
    return [Workload(row[0], folder / row[1], folder / row[2], row[3].split()) for row in rows]


def as_lines(lines: Iterable[str]) -> bytes:
    return "".join(f"{line}\n" for line in lines).encode()


def fit(data: bytes, size: int) -> bytes:
    """Repeat or cut `data` to `size` bytes that end a line."""
    return (data * (size // len(data) + 1))[: size - 1] + b"\n"


class Synthetic:
    """Each list and haystack has its own random numbers, so none depends on which are written."""

    def __init__(self, seed: int, size: int) -> None:
        self.seed = seed
        self.size = size

    def random(self, purpose: str) -> random.Random:
        return random.Random(f"{self.seed} {purpose}")

    @cached_property
    def words(self) -> list[str]:
        """Pronounceable words, with the commonest first and mostly short."""
        rng = self.random("words")
        words = dict.fromkeys("aie")
        while len(words) < 123_000:
            syllables = rng.randint(1, 2) if len(words) < 1500 else rng.randint(2, 5)
            stem = "".join(rng.choice(CONSONANTS) + rng.choice(VOWELS) for _ in range(syllables))
            words[stem + rng.choice(ENDINGS)] = None
        return list(words)

    def hosts(self, purpose: str, count: int) -> list[str]:
        rng = self.random(purpose)
        heads = ["", "", "", "www.", "www.", "cdn.", "m."]
        columns = (heads, self.words, ["", "", "-"], self.words[:1500], SUFFIXES)
        parts = zip(*(rng.choices(column, k=count) for column in columns), strict=True)
        return [f"{head}{a}{joint}{b}.{suffix}" for head, a, joint, b, suffix in parts]

    def addresses(self, purpose: str, count: int) -> list[str]:
        octets = iter(self.random(purpose).randbytes(4 * count))
        return [f"{a}.{next(octets)}.{next(octets)}.{next(octets)}" for a in octets]

    def hashes(self, purpose: str, count: int) -> list[str]:
        return self.random(purpose).randbytes(32 * count).hex(" ", 32).split()

    @cached_property
    def domains(self) -> list[str]:
        return self.hosts("domains", 100_000)

    def indicators(self, count: int) -> list[str]:
        hosts = self.domains + self.hosts("listed hosts", count // 2 - len(self.domains))
        addresses = self.addresses("listed addresses", count // 4)
        return hosts + addresses + self.hashes("listed hashes", count // 4)

    def urls(self, purpose: str, count: int) -> list[str]:
        rng = self.random(purpose)
        names = rng.choices(self.words, k=count)
        return [f"{URL_PREFIX}{name}-{rng.randrange(100)}.tar.gz" for name in names]

    @cached_property
    def names(self) -> list[str]:
        return [f"{self.words[2000 + i].title()} {self.words[3000 + i].title()}" for i in range(5)]

    @cached_property
    def signatures(self) -> list[bytes]:
        """Like machine code and file headers: a few set bytes among many zeros."""
        rng = self.random("signatures")
        signatures = []
        for _ in range(10_000):
            signature = bytearray(rng.randint(8, 48))
            for at in rng.sample(range(len(signature)), rng.randint(1, len(signature) // 3)):
                signature[at] = rng.randint(1, 255)
            signatures.append(bytes(signature))
        return signatures

    def shuffled(self, purpose: str, lines: list[str]) -> bytes:
        mean = sum(map(len, lines)) // len(lines) + 1
        return fit(as_lines(self.random(purpose).choices(lines, k=self.size // mean)), self.size)

    def records(self) -> bytes:
        rng = self.random("records")
        table = bytes(0x21 + byte * 94 // 256 for byte in range(256))
        data = bytearray(rng.randbytes(self.size).translate(table))
        for _ in range(self.size // 12_800):
            at = rng.randrange(self.size - 5)
            data[at : at + 5] = b"kevin"
        return bytes(data)

    def prose(self) -> bytes:
        rng = self.random("prose")
        zipf = list(accumulate(1 / rank for rank in range(2, len(self.words) + 2)))
        words = iter(rng.choices(self.words, cum_weights=zipf, k=800_000))
        lines = [" ".join(next(words) for _ in range(rng.randint(2, 13))) for _ in range(60_000)]
        named = [f"{lines[i]}, {self.names[i % 5]}?" for i in range(200)]
        return self.shuffled("prose order", [f"{line.capitalize()}." for line in lines] + named)

    def logs(self) -> bytes:
        rng = self.random("logs")
        count = self.size // 100
        hosts = self.hosts("seen hosts", 40_000) + self.domains[:50] + self.domains[-50:]
        columns = zip(
            rng.choices(hosts, k=count),
            self.addresses("seen addresses", count),
            self.hashes("seen hashes", count),
            rng.choices(self.words, k=count),
            strict=True,
        )
        forms = [
            'Mar  3 {0} proxy[812]: {2} "GET http://{1}/{4}/index.html HTTP/1.1" 200 5120 "-"',
            "Mar  3 {0} sshd[4077]: Failed password for invalid user {4} from {2} port 50022 ssh2",
            "Mar  3 {0} named[633]: client {2}#53001: query: {1} IN A +E(0) (192.168.0.1)",
            "Mar  3 {0} scanner[90]: fetched {4}.exe from {1}, SHA-256 {3}",
        ]
        lines = (
            form.format(f"{i // 60_000:02}:{i // 1000 % 60:02}:{i % 60:02}", *next(columns))
            for i, form in enumerate(rng.choices(forms, weights=[4, 3, 2, 1], k=count))
        )
        return fit(as_lines(lines), self.size)

    def downloads(self) -> bytes:
        urls = self.urls("seen urls", 100_000) + self.urls("listed urls", 100_000)[:200]
        return self.shuffled("downloads", [f"GET {url} 200" for url in urls])

    def digests(self) -> bytes:
        listed = self.hashes("listed hashes", 1000)
        lines = self.hashes("seen hashes", self.size // 72) + listed + ["#!", "%%", "$("]
        return self.shuffled("digests", [f"sha256={line}" for line in lines])

    def runs(self) -> bytes:
        return fit(b"a" * ((1 << 20) - 1) + b"b", self.size)

    def zeros(self) -> bytes:
        rng = self.random("zeros")
        data = bytearray(self.size)
        for signature in rng.choices(self.signatures, k=self.size >> 16):
            at = rng.randrange(self.size - len(signature))
            data[at : at + len(signature)] = signature
        return bytes(data)


@dataclass(frozen=True)
class Recipe:
    name: str
    patterns: Callable[[], list[str]]
    haystack: str
    make_haystack: Callable[[], bytes]
    flags: str = ""


def ordinary_recipes(made: Synthetic) -> Iterator[Recipe]:
    prose = ("prose.txt", made.prose)
    logs = ("logs.txt", made.logs)
    yield Recipe("one", lambda: ["kevin"], "records.bin", made.records)
    yield Recipe("names-5", lambda: made.names, *prose)
    yield Recipe("badwords-403", lambda: made.words[1400::300][:403], *prose, "-i -w")
    yield Recipe("words-43k", lambda: [w for w in made.words if len(w) >= 10][:43_000], *prose)
    yield Recipe("dense-123k", lambda: made.words, *prose)
    yield Recipe("domains-1k", lambda: made.domains[:1000], *logs)
    yield Recipe("domains-100k", lambda: made.domains, *logs)
    yield Recipe("ioc-1m", lambda: made.indicators(1_000_000), *logs)
    yield Recipe("ioc-10m", lambda: made.indicators(10_000_000), *logs)


def everyday_recipes(made: Synthetic) -> Iterator[Recipe]:
    def phones(purpose: str, count: int) -> list[str]:
        return [f"+1{n}" for n in made.random(purpose).choices(range(2 * 10**9, 10**10), k=count)]

    def uuids(purpose: str, count: int) -> list[str]:
        rng = made.random(purpose)
        return [str(uuid.UUID(int=rng.getrandbits(128), version=4)) for _ in range(count)]

    def bases(purpose: str, count: int, length: int) -> list[str]:
        genome = made.random(purpose).randbytes(count * length).translate(b"ACGT" * 64).decode()
        return [genome[at : at + length] for at in range(0, len(genome), length)]

    def words(count: int, shortest: int, longest: int = 99) -> list[str]:
        fitting = [word for word in made.words if shortest <= len(word) <= longest]
        return made.random(f"{count} words").sample(fitting, count)

    def phrases() -> list[str]:
        rng, prose = made.random("phrases"), made.prose()[: 1 << 22].decode().split()
        return [" ".join(rng.choices(prose, k=8)) for _ in range(100_000)]

    def cyrillic() -> bytes:
        text = made.prose()[: made.size // 3].decode().lower().translate(TO_CYRILLIC)
        return made.shuffled("cyrillic", [line.capitalize() for line in text.splitlines()])

    def hidden(name: str, make: Callable[[str, int], list[str]], count: int) -> Recipe:
        """A list whose first entries stand among many others of their kind."""

        def haystack() -> bytes:
            return made.shuffled(name, make("seen", 300_000) + make("listed", 300))

        return Recipe(name, lambda: make("listed", count), f"{name}.txt", haystack)

    def russian() -> list[str]:
        return [word.translate(TO_CYRILLIC) for word in words(5000, 6)]

    prose = ("prose.txt", made.prose)
    ipv4, calls, ids, kmers, foreign, short, mixed, long = EVERYDAY
    yield Recipe(
        ipv4, lambda: made.addresses("listed addresses", 100_000), "logs.txt", made.logs, "-w"
    )
    yield hidden(calls, phones, 1_000_000)
    yield hidden(ids, uuids, 100_000)
    yield hidden(kmers, lambda purpose, count: bases(purpose, count, 31), 100_000)
    yield Recipe(foreign, russian, "russian.txt", cyrillic, "-i -w")
    yield Recipe(short, lambda: words(100, 4, 6), *prose)
    yield Recipe(mixed, lambda: words(20_000, 4), *prose, "-i -w")
    yield Recipe(long, phrases, *prose)


def cliff_recipes(made: Synthetic) -> Iterator[Recipe]:
    def hashes() -> list[str]:
        return [*made.hashes("listed hashes", 1_000_000), "#!", "%%", "$("]

    def signatures() -> list[str]:
        return ["\\x" + signature.hex(" ").replace(" ", "\\x") for signature in made.signatures]

    def path(rng: random.Random) -> str:
        return "/srv/" + "".join(
            f"node_modules/{rng.choice(made.words[2000:2012])}/" for _ in range(6)
        )

    def row(rng: random.Random) -> str:
        ones = rng.sample(range(100), 4)
        return ",".join("1" if column in ones else "0" for column in range(100))

    def number(rng: random.Random) -> str:
        return f"{rng.getrandbits(100):0100b}"[: rng.randint(30, 100)]

    def of_pieces(name: str, line: Callable[[random.Random], str]) -> Recipe:
        """A list over other lines of its kind."""

        def lines(purpose: str, count: int) -> list[str]:
            rng = made.random(f"{purpose} {name}")
            return [line(rng) for _ in range(count)]

        def haystack() -> bytes:
            return made.shuffled(name, lines("seen", 50_000) + lines("listed", 50))

        return Recipe(name, lambda: lines("listed", 20_000), f"{name}.txt", haystack)

    word = "".join(made.random("infixes").choices("abc", k=60))
    parts = [word[begin:end] for begin in range(60) for end in range(begin + 8, 61)]
    dashes = ["-" * length for length in range(2, 81)]
    urls, short, runs, zeros, nested, infixes, paths, rows, bits = CLIFFS
    yield Recipe(urls, lambda: made.urls("listed urls", 100_000), "urls.txt", made.downloads)
    yield Recipe(short, hashes, "digests.txt", made.digests)
    yield Recipe(runs, lambda: ["a" * k + "b" for k in range(1, 1001)], "runs.txt", made.runs)
    yield Recipe(zeros, signatures, "zeros.bin", made.zeros, "--escapes")
    yield Recipe(nested, lambda: dashes, "dashes.txt", lambda: made.shuffled(nested, dashes))
    yield Recipe(infixes, lambda: parts, "infixes.txt", lambda: made.shuffled(infixes, parts))
    yield of_pieces(paths, path)
    yield of_pieces(rows, row)
    yield of_pieces(bits, number)


def corpus_recipes(corpus: Path, size: int) -> Iterator[Recipe]:
    files = sorted(corpus.rglob("*"))
    texts = [path for path in files if path.suffix in (".txt", ".log") and path.stat().st_size]
    lists = [path for path in files if path.suffix == ".list"]
    if not texts or not lists:
        raise SystemExit(f"{corpus} needs a *.list file, and a *.txt or *.log file")

    def haystack() -> bytes:
        return fit(b"".join(path.read_bytes() for path in texts), size)

    def recipe(path: Path) -> Recipe:
        def entries() -> list[str]:
            return path.read_text("utf-8-sig").split("\n")

        return Recipe(path.stem, entries, "corpus.txt", haystack)

    return map(recipe, lists)


def write_workloads(folder: Path, recipes: Iterable[Recipe]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for recipe in recipes:
        existing = read_manifest(folder)
        if any(workload.name == recipe.name for workload in existing):
            continue
        if all(workload.haystack.name != recipe.haystack for workload in existing):
            (folder / recipe.haystack).write_bytes(recipe.make_haystack())
        patterns = dict.fromkeys(filter(None, recipe.patterns()))
        (folder / f"{recipe.name}.list").write_bytes(as_lines(patterns))
        with (folder / MANIFEST).open("a") as manifest:
            print(
                recipe.name,
                f"{recipe.name}.list",
                recipe.haystack,
                recipe.flags,
                sep="\t",
                file=manifest,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to write")
    parser.add_argument("--corpus", type=Path, help="a folder of your own texts and lists")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument(
        "--size", type=int, default=64, help="of each haystack, in MiB (64); cliffs have an eighth"
    )
    parser.add_argument("--only", nargs="+", metavar="NAME", help="write just these workloads")
    parser.add_argument("--ten-million", action="store_true", help="also write ioc-10m (350 MB)")
    parser.add_argument("--everyday", action="store_true", help="write the everyday lists")
    args = parser.parse_args()

    made = Synthetic(args.seed, args.size << 20)
    ordinary = corpus_recipes(args.corpus, made.size) if args.corpus else ordinary_recipes(made)
    # Hyperscan scans some of the cliffs at a megabyte a second.
    recipes = [*ordinary, *cliff_recipes(Synthetic(args.seed, made.size // 8))]
    if args.everyday:
        recipes = list(everyday_recipes(made))
    if args.only:
        recipes = [recipe for recipe in recipes if recipe.name in args.only]
    elif not args.ten_million:
        recipes = [recipe for recipe in recipes if recipe.name != "ioc-10m"]
    write_workloads(args.out, recipes)


if __name__ == "__main__":
    main()
