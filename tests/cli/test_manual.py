"""--help, the man page and the completions agree with one another."""

import os
import re
import shlex
import subprocess

import pytest
from support import GILLNET, ROOT, output

COMMANDS = ["scan", "grep", "compile", "inspect", "generate"]
MAN_PAGE = ROOT / "cli/manual/gillnet.1"


def options_in_help(name):
    lines = re.findall(r"^ +(-\S.*?)(?:  | [a-z]|$)", output("help", name), re.MULTILINE)
    return set(re.findall(r"--[a-z-]+", " ".join(lines)))


def shell(name, script):
    env = os.environ | {"PATH": f"{os.path.dirname(GILLNET)}:{os.environ['PATH']}"}
    done = subprocess.run([name, "-c", script], env=env, capture_output=True, text=True)
    assert done.stderr == ""
    return done.stdout.splitlines()


def bash_offers(*words):
    return shell(
        "bash",
        f"""source {ROOT}/cli/manual/gillnet.bash; compopt() {{ :; }}
        COMP_WORDS=({shlex.join(["gillnet", *words])}); COMP_CWORD={len(words)}
        _gillnet; printf '%s\\n' "${{COMPREPLY[@]}}" """,
    )


@pytest.mark.parametrize("name", COMMANDS)
def test_every_option_is_in_the_man_page_and_is_completed(name):
    assert re.search(r"^Examples?:$", output(name, "--help"), re.MULTILINE)
    options = options_in_help(name)
    assert len(options) >= 2
    assert options <= set(re.findall(r"--[a-z-]+", MAN_PAGE.read_text().replace("\\-", "-")))
    assert options | {"--help"} == set(bash_offers(name, "--"))
    specs = shell(
        "zsh",
        f"""_arguments() {{ print -l -- "$@" }}; words=(gillnet {name} --); CURRENT=3
        source {ROOT}/cli/manual/_gillnet""",
    )
    assert options <= {re.match(r"\*?([-a-z]*)", spec)[1] for spec in specs}


def test_bash_completes_commands_and_values():
    assert bash_offers("g") == ["grep", "generate"]
    assert bash_offers("scan", "--boundary", "i") == ["indicator"]
    assert bash_offers("scan", "--match", "=", "l") == ["longest"]


def test_the_man_page_formats_without_a_warning():
    done = subprocess.run(["groff", "-t", "-man", "-ww", "-z", MAN_PAGE], capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
