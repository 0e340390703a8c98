"""The GPU engine, on the stand-in driver, when the GPU fails."""

import itertools

import scenarios
from craft import Capture, datagram
from recording import HERE, numbered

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


def test_each_driver_call(ids):
    capture, rule = Capture().add(datagram(1, 9, b"needle")), numbered('udp (content:"needle";)')
    for number in itertools.count(1):
        setting = f"announce=1,fail={number}"
        run = ids(capture, rule, "--threads", "1", status=None, GILLNET_STANDIN=setting)
        if run.status == 0:
            assert run.sids == [1]
        else:
            assert run.status == 2 and "CUDA_ERROR" in run.stderr, run.stderr
        if "injected fault" not in run.stderr:
            break
    assert run.status == 0 and number > 20
