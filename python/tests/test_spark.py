"""A real cluster of two executors, on loopback, beside the answers of one process."""

import gzip
import os
import random
import sys
import typing
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import gillnet
import gillnet.spark
import logged
import naive
import pyarrow
import pyspark
import pytest
from pyspark.resource import ResourceProfileBuilder, TaskResourceRequests
from pyspark.sql import SparkSession, functions

import examples

pytestmark = pytest.mark.filterwarnings("ignore:PySpark does not yet fully support pandas")

WORDS = ["cod", "Codling", "ſild", "😀", "é", "plaice", "and", "SILD"]
RANDOM = random.Random(4)
TEXTS = [" ".join(RANDOM.choices(WORDS, k=RANDOM.randrange(4))) or None for _ in range(2000)]
MATCHER = gillnet.Matcher(["cod", "codling", "sild", "😀", "absent"], ignore_case=True)
FLAGS = list(zip(range(len(TEXTS)), TEXTS, MATCHER.contains(TEXTS), strict=True))


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    folder = tmp_path_factory.mktemp("spark")
    # The cluster keeps its work under SPARK_HOME.
    home = Path(pyspark.__file__).parent
    for part in ("bin", "jars", "python"):
        (folder / part).symlink_to(home / part)
    (folder / "RELEASE").touch()
    # Each executor offers a GPU, which only a task that asks for one is given.
    discover = folder / "discover"
    discover.write_text("""#!/bin/sh\necho '{"name": "gpu", "addresses": ["1"]}'\n""")
    discover.chmod(0o755)
    quick_java = "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC"
    settings = {
        "spark.master": "local-cluster[2,1,1024]",
        "spark.driver.host": "127.0.0.1",
        "spark.driver.bindAddress": "127.0.0.1",
        "spark.ui.enabled": "false",
        # Nothing turns off the status pages of master and workers: on loopback, and read-only.
        "spark.ui.killEnabled": "false",
        "spark.master.ui.decommission.allow.mode": "DENY",
        "spark.ui.showConsoleProgress": "false",
        "spark.master.rest.enabled": "false",
        "spark.driver.extraJavaOptions": quick_java,
        "spark.executor.extraJavaOptions": quick_java,
        "spark.worker.resource.gpu.amount": "1",
        "spark.worker.resource.gpu.discoveryScript": discover,
        "spark.executor.resource.gpu.amount": "1",
        "spark.scheduler.minRegisteredResourcesRatio": "1",
        "spark.executorEnv.GILLNET_STANDIN": "devices=2",
        "spark.executorEnv.GILLNET_TEST_LOG": folder / "log",
        "spark.sql.shuffle.partitions": "2",
        "spark.sql.execution.arrow.maxRecordsPerBatch": "300",
        "spark.sql.warehouse.dir": folder / "warehouse",
    }
    if "GILLNET_BUILD" in os.environ:
        standin = Path(os.environ["GILLNET_BUILD"], "tests/standin/lib")
        settings["spark.executor.extraLibraryPath"] = standin
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPARK_HOME", str(folder))
        patch.setenv("SPARK_SCALA_VERSION", "2.13")
        patch.setenv("SPARK_LOCAL_IP", "127.0.0.1")
        patch.setenv("SPARK_LOCAL_HOSTNAME", "127.0.0.1")
        patch.setenv("PYSPARK_PYTHON", sys.executable)
        session = SparkSession.builder.config(map=settings).getOrCreate()
        session.sparkContext.addPyFile(logged.__file__)
        yield session
        session.stop()


@pytest.fixture(scope="module")
def frame(spark):
    rows = spark.sparkContext.parallelize(list(enumerate(TEXTS)), 4)
    return spark.createDataFrame(rows, "id long, text string").cache()


def collected(frame):
    return sorted(map(tuple, frame.collect()))


def test_flag(frame):
    assert collected(gillnet.spark.flag(frame, "text", MATCHER)) == FLAGS


@pytest.mark.parametrize("invert", [False, True])
def test_filter(frame, invert):
    kept = gillnet.spark.filter(frame, "text", MATCHER, invert=invert)
    assert kept.schema == frame.schema
    assert collected(kept) == [(row, text) for row, text, hit in FLAGS if hit != invert]


@pytest.mark.parametrize("match", ["all", "longest"])
def test_explode_and_count(frame, match):
    found = MATCHER.find(TEXTS, match)
    assert collected(gillnet.spark.explode(frame, "text", MATCHER, match)) == sorted(
        (row, TEXTS[row], start, end, number, MATCHER.patterns[number])
        for start, end, number, row in found
    )
    counted = gillnet.spark.count_by_pattern(frame, "text", MATCHER, match).collect()
    counts = sorted(Counter(found.pattern_id).items(), key=lambda item: (-item[1], item[0]))
    assert list(map(tuple, counted)) == [(i, MATCHER.patterns[i], count) for i, count in counts]


def test_binary_expressions_and_awkward_columns(spark):
    frame = spark.sql("SELECT 1 AS a, array(2) AS a, named_struct('b', 'é.') AS `s.t`")
    column = functions.col("`s.t`.b").cast("binary")
    found = gillnet.spark.explode(frame, column, gillnet.Matcher([b"\xa9"]), prefix="m_")
    assert found.columns == ["a", "a", "s.t", "m_start", "m_end", "m_pattern_id", "m_pattern"]
    assert collected(found) == [(1, [2], ("é.",), 1, 2, 0, b"\xa9")]


def test_mistakes_show_before_a_job_runs(frame):
    with pytest.raises(TypeError, match="not bigint"):
        gillnet.spark.flag(frame, "id", MATCHER)
    with pytest.raises(ValueError, match="already has a column 'ID'"):
        gillnet.spark.flag(frame, "text", MATCHER, output="ID")
    with pytest.raises(ValueError, match="match must be"):
        gillnet.spark.explode(frame, "text", MATCHER, "some")


def test_a_task_that_fails_half_way_is_retried_and_counts_once(frame, tmp_path):
    def fail_once(batches):
        task = pyspark.TaskContext.get()
        for number, batch in enumerate(batches):
            if (task.partitionId(), task.attemptNumber(), number) == (1, 0, 1):
                (tmp_path / "failed").touch()
                raise OSError("a failure on purpose")
            yield batch

    flaky = frame.mapInArrow(fail_once, frame.schema)
    counts = gillnet.spark.count_by_pattern(flaky, "text", MATCHER).select("pattern_id", "count")
    assert dict(collected(counts)) == Counter(MATCHER.find(TEXTS).pattern_id)
    assert (tmp_path / "failed").exists()


def plain(value):
    if isinstance(value, pyspark.Row):
        return value.asDict()
    return list(map(plain, value)) if isinstance(value, list) else value


def test_expressions(spark):
    patterns = ["cod", "odl", "é", "😀"]
    matcher = gillnet.Matcher(patterns)
    columns = {
        "string": TEXTS[:40],
        "binary": [text and text.encode() for text in TEXTS[:40]],
        "array<string>": [TEXTS[i : i + i % 4] if i % 5 else None for i in range(40)],
    }
    schema = ", ".join(f"c{i} {kind}" for i, kind in enumerate(columns))
    rows = list(zip(*columns.values(), strict=True))
    frame = spark.createDataFrame(spark.sparkContext.parallelize(rows, 1), schema)
    expressions = [
        expression
        for name, kind in zip(frame.columns, columns, strict=True)
        for expression in (
            gillnet.spark.contains(name, matcher),
            gillnet.spark.count(frame[name], matcher),
            gillnet.spark.find(name, matcher, column_type=kind),
            gillnet.spark.replace(name, matcher, "X", column_type=kind),
        )
    ]
    assert [plain(list(row)) for row in frame.select(expressions).collect()] == [
        [answer for value in row for answer in naive.answers(patterns, value, "X")] for row in rows
    ]


def test_a_column_must_be_of_the_stated_type():
    with pytest.raises(TypeError, match="the column is array<string>, but column_type is 'string'"):
        gillnet.spark._of_type(pyarrow.array([["cod"]]), "string")


def test_regular_expressions(spark):
    frame = spark.createDataFrame([("a 12",), ("1 a",), (None,)], "text string")
    numbers = gillnet.Matcher([r"\d+$"], syntax="regex")
    found = frame.select(gillnet.spark.replace("text", numbers, "#")).collect()
    assert [row[0] for row in found] == ["a #", "1 a", None]


def test_scan_files(spark, tmp_path):
    for name, text in {"a.gz": b"dab\n\ncod", "b.gz": b"dab", "c.gz": b"SILD"}.items():
        (tmp_path / name).write_bytes(gzip.compress(text))
    found = gillnet.spark.scan_files(spark, tmp_path, MATCHER, text=True)
    assert found.rdd.getNumPartitions() == 3
    assert collected(found) == [
        (str(tmp_path / "a.gz"), None, 3, 5, 3, 0, "cod", "cod"),
        (str(tmp_path / "c.gz"), None, 1, 0, 4, 2, "SILD", "SILD"),
    ]


def test_one_broadcast_serves_every_job(spark, frame, monkeypatch):
    sent = []
    broadcast = spark.sparkContext.broadcast
    monkeypatch.setattr(spark.sparkContext, "broadcast", lambda v: sent.append(v) or broadcast(v))
    matcher = gillnet.Matcher(["cod"])
    gillnet.spark.flag(frame, "text", matcher)
    gillnet.spark.count_by_pattern(frame, "text", matcher)
    assert len(sent) == 1


@pytest.fixture
def events(spark):
    """Gives (event, executor, worker) for each event of a Logged in this test."""
    log = Path(spark.conf.get("spark.executorEnv.GILLNET_TEST_LOG"))
    log.write_text("")
    return lambda: [tuple(line.split()) for line in log.read_text().splitlines()]


def test_each_worker_of_both_executors_opens_the_index_once(frame, events):
    matcher = logged.Logged(["cod"])
    for _ in range(2):
        assert gillnet.spark.filter(frame, "text", matcher).count() > 0
        frame.mapInArrow(lambda batches: batches, frame.schema).count()
    assert len(events()) == len(set(events()))
    assert {event for event, _, _ in events()} == {"open", "cpu"}
    assert len({executor for _, executor, _ in events()}) == 2


@pytest.mark.usefixtures("build")
def test_a_task_uses_the_gpu_that_it_was_assigned(frame, events):
    profile = ResourceProfileBuilder().require(TaskResourceRequests().resource("gpu", 1)).build
    on_gpu = frame.mapInArrow(lambda batches: batches, frame.schema, profile=profile)
    matcher = logged.Logged(MATCHER.patterns, ignore_case=True)
    assert collected(gillnet.spark.flag(on_gpu, "text", matcher)) == FLAGS
    assert {event for event, _, _ in events()} == {"open", "gpu:1"}


UUIDS = ["8932f937-d72c-4106-c12f-20bd9faed9f6", "89c1e44c-6756-fd30-cd4a-1e6da3caf9b0"]


@pytest.fixture
def engine_of(monkeypatch):
    """The engine for a task's GPU address, where a mock driver shows the GPUs of UUIDS."""

    def get_uuid(uuid, device):
        uuid.raw = bytes.fromhex(UUIDS[device.value].replace("-", ""))

    driver = {
        ("cuInit", 2000): lambda flags: None,
        ("cuDeviceGetCount", 2000): lambda count: count.__setitem__(0, len(UUIDS)),
        ("cuDeviceGet", 2000): lambda device, ordinal: device.__setitem__(0, ordinal),
        ("cuDeviceGetUuid", 11040): get_uuid,
    }
    monkeypatch.setattr(gillnet._driver, "_function", lambda *entry: driver[entry])

    def find(address, visible="", has_started=True):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
        monkeypatch.setattr(gillnet._driver, "_is_loaded", lambda: has_started)
        resources = {"gpu": SimpleNamespace(addresses=[address])} if address else {}
        return gillnet.spark._engine_of(SimpleNamespace(resources=lambda: resources))

    return find


@pytest.mark.parametrize(
    ("address", "visible", "engine"),
    [
        (None, "0", "cpu"),
        ("2", "", "gpu:2"),
        ("5", "3,5", "gpu:1"),
        ("GPU-a", "GPU-a", "gpu:0"),
        (f"GPU-{UUIDS[1]}", "", "gpu:1"),
        (f"GPU-{UUIDS[0].upper()}", "3,5", "gpu:0"),
        ("GPU-89c1", "", "gpu:1"),
        (f"MIG-{UUIDS[1]}", "", "gpu:1"),
        (f"MIG-GPU-{UUIDS[1]}/1/0", f"MIG-GPU-{UUIDS[1]}/1/0", "gpu:0"),
    ],
)
def test_spark_s_address_becomes_cuda_s_ordinal(engine_of, address, visible, engine):
    assert engine_of(address, visible) == engine
    assert os.environ["CUDA_VISIBLE_DEVICES"] == visible


@pytest.mark.parametrize("address", ["MIG-c7384736", f"MIG-GPU-{UUIDS[1]}/1/0"])
def test_a_mig_instance_is_chosen_before_cuda_starts(engine_of, address):
    assert engine_of(address, f"MIG-a28ad590,{address}", has_started=False) == "gpu:0"
    assert os.environ["CUDA_VISIBLE_DEVICES"] == address
    with pytest.raises(RuntimeError, match="give each executor only one"):
        engine_of(address, f"MIG-a28ad590,{address}")


@pytest.mark.parametrize(("address", "count"), [("GPU-77", 0), ("GPU-89", 2)])
def test_an_address_must_name_one_gpu(engine_of, address, count):
    with pytest.raises(RuntimeError, match=f"'{address}' names {count} of the GPUs"):
        engine_of(address)


@pytest.mark.parametrize("name", gillnet.spark.__all__)
def test_annotations_resolve(name):
    assert typing.get_type_hints(getattr(gillnet.spark, name))["matcher"] is gillnet.Matcher


def test_manual(spark):
    sections = examples.sections(Path(__file__).parents[2] / "docs/spark.md")
    examples.run("Spark", "\n".join(sections.values()), spark=spark)
