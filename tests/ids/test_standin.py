"""The GPU engine, on the stand-in driver, when the GPU fails."""

import itertools

import scenarios
from recording import HERE

DEMO = (HERE.parents[1] / "examples/demo/local.rules").read_text()


def test_a_lost_gpu_is_trouble_and_invents_nothing(ids):
    expected = ids(scenarios.demo(), DEMO, "--engine", "cpu")
    for launch in itertools.count(1):
        setting = {"GILLNET_STANDIN": f"lose_launch={launch}", "ASAN_OPTIONS": "detect_leaks=0"}
        run = ids(scenarios.demo(), DEMO, "--threads", "1", status=None, **setting)
        if run.status == 0:
            break
        assert run.status == 2 and "GPU" in run.stderr, run.stderr
        assert expected.stdout.startswith(run.stdout)
    assert launch > 1 and run.stdout == expected.stdout
