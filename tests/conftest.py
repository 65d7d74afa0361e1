import gc
import os
import signal
import tempfile

import hypothesis
import pytest

import wgpool

# WGPOOL_TEST_EFFORT scales the number of examples; WGPOOL_ADAPTER picks the adapter under test.
hypothesis.settings.register_profile(
    "wgpool",
    derandomize=True,
    database=None,
    deadline=None,
    report_multiple_bugs=False,
    suppress_health_check=list(hypothesis.HealthCheck),
)
hypothesis.settings.load_profile("wgpool")
# Each run starts with an empty cache of Mesa's compiled shaders, as a new machine does. Its workers inherit the folder.
if "MESA_SHADER_CACHE_DIR" not in os.environ:
    _shader_cache = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    os.environ["MESA_SHADER_CACHE_DIR"] = _shader_cache.name


def pytest_collection_finish():
    # The collector would otherwise go through all that was imported, PyTorch included, again and again.
    gc.collect()
    gc.freeze()


@pytest.fixture(scope="session", autouse=True)
def an_adapter_is_required():
    assert wgpool.adapters(), "no GPU adapter: run scripts/test, which installs a software one"


@pytest.fixture
def device():
    with wgpool.Device() as fresh:
        yield fresh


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
