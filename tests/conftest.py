import gc
import getpass
import os
import shutil
import signal
import tempfile

import hypothesis
import pytest

import wgpool

from .support import shared_device

# WGPOOL_TEST_EFFORT scales the number of examples, WGPOOL_TEST_SEED picks others, and WGPOOL_ADAPTER picks the adapter.
hypothesis.settings.register_profile(
    "wgpool",
    derandomize=True,
    database=None,
    deadline=None,
    report_multiple_bugs=False,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("wgpool")
# Mesa keeps the tests' compiled shaders here, so that a second run is quicker and the user's own cache stays as it is.
if "MESA_SHADER_CACHE_DIR" not in os.environ:
    os.environ["MESA_SHADER_CACHE_DIR"] = os.path.join(
        tempfile.gettempdir(), f"wgpool-test-shaders-{getpass.getuser()}"
    )
os.environ.setdefault("WGPOOL_CACHE_DIR", os.path.join(os.environ["MESA_SHADER_CACHE_DIR"], "templates"))
# Mesa's software drivers spend far longer compiling a test's shader than running it. LLVM's quick way needs both of
# these settings. They do nothing on a real GPU, and CI's run on a current Mesa sets GALLIVM_PERF to keep the optimiser.
if "GALLIVM_PERF" not in os.environ:
    os.environ.update(GALLIVM_PERF="nopt", LP_NATIVE_VECTOR_WIDTH="128")
# Imports, plans and examples make many objects and few cycles.
gc.set_threshold(20_000)


def pytest_collection_finish():
    # The collector would otherwise go through all that was imported, PyTorch included, again and again.
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def an_adapter_is_required():
    assert wgpool.adapters(), "no GPU adapter: run scripts/test, which installs a software one"


@pytest.fixture(scope="session", autouse=True)
def old_devices_go_before_a_new_one_opens():
    """Only the collector frees a wgpu device, and under Wine each holds half a gigabyte."""
    open_device = wgpool.Device._open

    def collect_and_open(*args):
        gc.collect()
        return open_device(*args)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(wgpool.Device, "_open", collect_and_open)
        yield


@pytest.fixture
def device():
    with wgpool.Device() as fresh:
        yield fresh


@pytest.fixture
def used_device():
    """The shared device, with its count of kernels at zero. On Direct3D 12 a new one takes most of a second."""
    shared_device("full")._runtime.dispatcher.kernels.clear()
    return shared_device("full")


@pytest.fixture
def glslc():
    """In CI its absence is a failure, so that no skip can hide it."""
    if not (path := shutil.which("glslc")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("glslc is not installed")
    return path


@pytest.fixture
def no_glslc(monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda name: None)


@pytest.fixture
def ctrl_c_interrupts():
    """A shell's background jobs ignore the signal."""
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, handler)


@pytest.fixture
def without_the_collector():
    """For a test that is timed. One pass over all that earlier tests left behind can take most of a second."""
    gc.disable()
    yield
    gc.enable()
