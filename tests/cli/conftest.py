import pytest

pytest.register_assert_rewrite("support")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("LC_ALL", "C.UTF-8")
    for name in ("GREP_COLOR", "GREP_COLORS", "NO_COLOR", "POSIXLY_CORRECT"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture(autouse=True, scope="session")
def engine_is_usable():
    from support import ENGINE, REQUIRES_GPU, run

    probe = run("scan", "-e", "a", stdin="a") if ENGINE.startswith("gpu") else None
    if probe and probe.returncode and not REQUIRES_GPU:
        pytest.skip(probe.stderr.decode().strip())
