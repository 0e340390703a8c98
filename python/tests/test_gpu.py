"""Data on a GPU. The stand-in driver can run all but the tests of PyTorch, CuPy and JAX.

Without a GPU these are skipped, unless GILLNET_REQUIRE_GPU is set.
"""

import ctypes
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

import gillnet
import naive
import numpy as np
import pytest
from hypothesis import given, settings

# JAX would take three quarters of the GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")

TEXT = b"a cod, a sild and a codling " * 100
PATTERNS = [b"cod", b"sild", b"codling"]
few = settings(max_examples=25)


@pytest.fixture(scope="module", autouse=True)
def matcher():
    try:
        gillnet.Matcher(PATTERNS, engine="gpu")
    except RuntimeError as error:
        if os.environ.get("GILLNET_REQUIRE_GPU"):
            raise
        pytest.skip(str(error))
    return gillnet.Matcher(PATTERNS)


# The CUDA version whose signature each is called by.
VERSIONS = {"cuDevicePrimaryCtxRetain": 7000, "cuCtxPushCurrent": 4000, "cuCtxPopCurrent": 4000}
VERSIONS |= {"cuMemAlloc": 3020, "cuMemHostAlloc": 2020, "cuMemcpyHtoDAsync": 3020}
VERSIONS |= {"cuInit": 2000, "cuStreamCreate": 2000, "cuStreamSynchronize": 2000}


def driver(name, *arguments):
    entry = ctypes.c_void_p()
    lookup = ctypes.CDLL("libcuda.so.1").cuGetProcAddress_v2
    assert lookup(name.encode(), ctypes.byref(entry), VERSIONS[name], ctypes.c_uint64(0), None) == 0
    assert ctypes.CFUNCTYPE(ctypes.c_int)(entry.value)(*arguments) == 0, name


class DriverArray:
    """Bytes that are still on their way to the GPU, on a stream that no other waits for."""

    def __init__(self, data, device=0):
        self.size, self.ordinal = len(data), device
        self.address, self.stream, self.context = (ctypes.c_void_p() for _ in range(3))
        self.staged = ctypes.c_void_p()
        size = ctypes.c_size_t(len(data))
        driver("cuDevicePrimaryCtxRetain", ctypes.byref(self.context), device)
        driver("cuCtxPushCurrent", self.context)
        driver("cuMemAlloc", ctypes.byref(self.address), size)
        driver("cuMemHostAlloc", ctypes.byref(self.staged), size, 0)
        ctypes.memmove(self.staged, data, len(data))
        driver("cuStreamCreate", ctypes.byref(self.stream), 1)
        driver("cuMemcpyHtoDAsync", self.address, self.staged, size, self.stream)
        driver("cuCtxPopCurrent", ctypes.byref(ctypes.c_void_p()))

    def interface(self, **changes):
        fields = {"version": 3, "typestr": "|u1", "shape": (self.size,), "strides": None}
        fields |= {"data": (self.address.value, False), "stream": self.stream.value}
        return type("Array", (), {"__cuda_array_interface__": fields | changes})()

    def __dlpack_device__(self):
        return 2, self.ordinal

    def __dlpack__(self, stream, max_version):
        assert stream == 1
        driver("cuCtxPushCurrent", self.context)
        driver("cuStreamSynchronize", self.stream)
        driver("cuCtxPopCurrent", ctypes.byref(ctypes.c_void_p()))
        memory = (ctypes.c_uint8 * self.size).from_address(self.address.value)
        return np.frombuffer(memory, np.uint8).__dlpack__(max_version=max_version)


@pytest.mark.parametrize("match", ["all", "longest", "first", "cover"])
def test_both_protocols_wait_for_the_producer(matcher, match):
    naive.check(matcher, DriverArray(TEXT).interface(), [TEXT], match)
    naive.check(matcher, DriverArray(TEXT), [TEXT], match)


def test_rows_of_a_two_dimensional_array(matcher):
    rows = [TEXT[at : at + 10] for at in range(0, len(TEXT), 10)]
    grid = DriverArray(TEXT).interface(shape=(len(rows), 10), strides=(10, 1))
    naive.check(matcher, grid, rows, "all")


def test_regular_expressions():
    matcher = gillnet.Matcher([rb"cod\w*", rb"^a", rb"[dg] $"], syntax="regex")
    array = DriverArray(TEXT).interface()
    assert matcher.count_by_pattern(array) == [200, 1, 1]
    assert matcher.count_by_pattern(array, record_size=len(TEXT) // 100) == [200, 100, 100]
    assert matcher.find(array).tolist() == matcher.with_engine("cpu").find(TEXT).tolist()


def test_an_empty_array(matcher):
    naive.check(matcher, DriverArray(TEXT).interface(shape=(0,), data=(0, False)), [b""], "all")


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"typestr": "<f4"}, TypeError, "must hold bytes"),
        ({"strides": (2,), "shape": (9,)}, ValueError, "contiguous"),
        ({"mask": object()}, TypeError, "masked"),
        ({"stream": 0}, ValueError, "stream 0"),
        ({"data": (id(TEXT), False)}, ValueError, "not in any GPU"),
    ],
)
def test_arrays_that_cannot_be_searched(matcher, changes, error, message):
    with pytest.raises(error, match=message):
        matcher.count(DriverArray(TEXT).interface(**changes))


def test_what_needs_the_host(matcher):
    with pytest.raises(ValueError, match="engine is 'cpu'"):
        matcher.with_engine("cpu").count(DriverArray(TEXT))
    with pytest.raises(TypeError, match="host memory"):
        matcher.replace(DriverArray(TEXT), "")
    with pytest.raises(TypeError, match="a replacement must be"):
        matcher.replace(TEXT, DriverArray(TEXT))


ON_THE_SECOND_GPU = """
import contextlib, sys, types, gillnet
from test_gpu import PATTERNS, TEXT, DriverArray, driver
driver("cuInit", 0)
current = [0]

@contextlib.contextmanager
def use(device):
    current.append(device)
    yield
    current.pop()

class Array(DriverArray):
    def __dlpack__(self, **options):
        if current[-1] != 1:
            raise BufferError("the array is not on the current GPU")
        return super().__dlpack__(**options)

array = Array(TEXT, 1)
if sys.argv[1] == "torch":
    module = types.SimpleNamespace(Tensor=Array, cuda=types.SimpleNamespace(device=use))
else:
    module = types.SimpleNamespace(ndarray=Array)
    array.device = use(1)
sys.modules[sys.argv[1]] = module
print(gillnet.Matcher(PATTERNS).count(array), current)
"""


@pytest.mark.parametrize("package", ["torch", "cupy"])
def test_an_array_on_a_gpu_that_is_not_the_current_one(run_python, build, package):
    """The package is a mock, and the two GPUs are the stand-in driver's."""
    printed = run_python(
        ON_THE_SECOND_GPU,
        package,
        PYTHONPATH=os.path.dirname(__file__),
        LD_LIBRARY_PATH=build / "tests/standin/lib",
        GILLNET_STANDIN="devices=2",
    )
    assert printed == "400 [0]"


@few
@given(naive.cases() | naive.cases(binary=True), naive.selections)
def test_host_data_on_the_gpu_engine(case, match):
    patterns, rows, options = case
    naive.check(gillnet.Matcher(patterns, engine="gpu", **options), rows, rows, match)


def test_a_forked_child_cannot_use_the_gpu_but_has_the_cpu(run_python):
    program = """
import os, gillnet
matcher = gillnet.Matcher(["cod"], engine="gpu")
assert matcher.count("cod " * 1000) == 1000
if os.fork():
    print(os.wait()[1], matcher.count("cod"))
else:
    try:
        matcher.count("cod " * 1000)
    except RuntimeError as error:
        print("fork" in str(error), matcher.with_engine("auto").count("cod"), flush=True)
    del matcher
    os._exit(0)
"""
    assert run_python(program, PYTHONWARNINGS="ignore") == "True 1\n0 1"


class OnlyInterface:
    def __init__(self, array):
        self.array = array

    @property
    def __cuda_array_interface__(self):
        return self.array.__cuda_array_interface__


def to_torch(data):
    return pytest.importorskip("torch").from_numpy(np.frombuffer(data, np.uint8).copy()).cuda()


def to_cupy(data):
    return pytest.importorskip("cupy").asarray(np.frombuffer(data, np.uint8))


@pytest.mark.parametrize("upload", [to_torch, to_cupy])
def test_pytorch_and_cupy(upload, matcher):
    array = upload(TEXT)
    naive.check(matcher, OnlyInterface(array), [TEXT], "all")
    rows = [TEXT[at : at + 14] for at in range(0, len(TEXT), 14)]
    naive.check(matcher, array.reshape(-1, 14), rows, "longest")
    with pytest.raises(ValueError, match="contiguous"):
        matcher.count(array[::2])

    @few
    @given(naive.cases(binary=True), naive.selections)
    def agrees(case, match):
        patterns, rows, options = case
        data = b"".join(filter(None, rows))
        unaligned = upload(b"xyz" + data)[3:]
        naive.check(gillnet.Matcher(patterns, **options), unaligned, [data], match)

    agrees()


def test_pytorch_on_each_gpu_while_another_is_current(matcher):
    torch = pytest.importorskip("torch")
    if torch.cuda.device_count() < 2:
        pytest.skip("there is only one GPU")
    for device, current in ((1, 0), (0, 1)):
        tensor = to_torch(TEXT).to(device)
        with torch.cuda.device(current):
            naive.check(matcher, tensor, [TEXT], "all")
            assert torch.cuda.current_device() == current


def to_jax(data):
    jax = pytest.importorskip("jax")
    if jax.default_backend() != "gpu":
        pytest.skip("JAX has no GPU")
    return jax.device_put(np.frombuffer(data, np.uint8))


def test_jax(matcher):
    array = to_jax(TEXT)
    naive.check(matcher, array, [TEXT], "all")
    rows = [TEXT[at : at + 14] for at in range(0, len(TEXT), 14)]
    naive.check(matcher, array.reshape(-1, 14), rows, "longest")
    with pytest.raises(ValueError, match="engine is 'cpu'"):
        matcher.with_engine("cpu").count(array)
    with pytest.raises(TypeError, match="must hold bytes"):
        matcher.count(array.astype("uint16"))
    with pytest.raises(TypeError, match="host memory"):
        matcher.count([array])


def test_jax_s_pending_work_is_waited_for(matcher):
    jax = pytest.importorskip("jax")
    source = to_jax(TEXT * 100_000)
    rotate = jax.jit(
        lambda array: jax.lax.fori_loop(0, 300, lambda _, a: jax.numpy.roll(a, 28), array)
    )
    assert matcher.count(rotate(source)) == 40_000_000
    assert matcher.count(rotate(source + 1)) == 0
    assert matcher.count(rotate(source + 1) - 1) == 40_000_000


def test_a_gpu_is_found_by_its_uuid():
    if "standin" in os.environ.get("LD_LIBRARY_PATH", "") or not shutil.which("nvidia-smi"):
        pytest.skip("it needs a real driver and nvidia-smi")
    query = ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"]
    names = subprocess.check_output(query, text=True).split()
    if len(names) != len(gillnet._driver._uuids()):
        pytest.skip("some GPUs are hidden")
    for some in (names, [name[:12] for name in names]):
        assert sorted(map(gillnet._driver.ordinal_of_name, some)) == list(range(len(names)))


def test_pytorch_tensors_on_the_host(matcher):
    tensor = to_torch(TEXT).cpu()
    naive.check(matcher, tensor, [TEXT], "all")
    naive.check(matcher, tensor.pin_memory(), [TEXT], "all")


def test_pytorch_s_pending_work_is_waited_for(matcher):
    torch = pytest.importorskip("torch")
    source = to_torch(TEXT * 1000)
    assert matcher.count(source) == 400_000
    target = torch.zeros_like(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(500_000_000)
        target.copy_(source)
        assert matcher.count(target) == 400_000


@pytest.mark.parametrize("wrap", [lambda array: array, OnlyInterface], ids=["dlpack", "interface"])
def test_cupy_s_pending_work_is_waited_for(matcher, wrap):
    cupy = pytest.importorskip("cupy")
    source = to_cupy(TEXT * 1000)
    assert matcher.count(source) == 400_000
    target = cupy.zeros_like(source)
    code = """extern "C" __global__ void spin()
    { for (long long start = clock64(); clock64() - start < 500000000;) {} }"""
    spin = cupy.RawKernel(code, "spin")
    cupy.cuda.Device().synchronize()
    with cupy.cuda.Stream(non_blocking=True):
        spin((1,), (1,), ())
        cupy.copyto(target, source)
        assert matcher.count(wrap(target)) == 400_000


@pytest.mark.parametrize("allocator", ["expandable_segments:True", "backend:cudaMallocAsync"])
def test_pytorch_s_other_allocators(run_python, allocator):
    """Their tensors span several mappings, or lie in a pool."""
    pytest.importorskip("torch")
    program = """
import torch, gillnet
tensor = torch.tensor(list(b"cod "), dtype=torch.uint8, device="cuda").repeat(30_000_000)
print(gillnet.Matcher(["cod"]).count(tensor[1:]))
"""
    settings = {"PYTORCH_CUDA_ALLOC_CONF": allocator, "PYTHONWARNINGS": "ignore"}
    assert run_python(program, **settings) == "29999999"


def test_threads_share_the_gpu(matcher):
    def work(number):
        data = TEXT * number
        return matcher.count(DriverArray(data).interface()), on_gpu.count([data, None, data])

    on_gpu = matcher.with_engine("gpu", threads=2)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(work, range(1, 9))) == [(400 * n, 800 * n) for n in range(1, 9)]


def test_offsets_past_four_gibibytes(matcher):
    cupy = pytest.importorskip("cupy")
    array = cupy.zeros(5 << 30, cupy.uint8)
    array[-4:] = to_cupy(b"sild")
    assert matcher.find(array) == [((5 << 30) - 4, 5 << 30, 1, 0)]
