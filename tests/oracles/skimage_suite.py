"""Runs scikit-image's own tests, from its source distribution, with our functions swapped in.

    python -m tests.oracles.skimage_suite [--share 0.05] [--seed 0] [further arguments for pytest]

It passes if at least 95% of the tests that reach our functions do, and each of the others is in `KNOWN`. The words of
an error or a warning are not compared. Tests whose data the distribution lacks are skipped, since nothing else is
fetched.
"""

import contextlib
import functools
import importlib
import re
import sys
import warnings

from ..support import unpacked
from .scipy_suite import Swap, run_suite

SDIST = (
    "https://files.pythonhosted.org/packages/a1/b4/2528bb43c67d48053a7a649a9666432dc307d66ba02e3a6d5c40f46655df/"
    "scikit_image-0.26.0.tar.gz"
)
SHA256 = "f5f970ab04efad85c24714321fcc91613fcb64ef2a892a13167df2f3e59199fa"
FILES = {
    "color": "colorconv",
    "exposure": "exposure",
    "feature": "blob canny corner peak",
    "filters": "edges gaussian median ridges thresholding unsharp_mask",
    "measure": "block ccomp label regionprops",
    "morphology": "binary extrema gray misc reconstruction skeletonize",
    "restoration": "denoise restoration",
    "segmentation": "boundaries clear_border expand_labels join watershed",
    "transform": "warps",
    "util": "dtype invert",
}
# The tests that fail on purpose, by their cause. docs/guides/skimage.md gives each of these differences.
KNOWN = {
    "we do not repeat their warnings of names and defaults that they will change": (
        r"test_(deprecation_warning.*|remove_small_\w+_deprecated_\w+|hessian_matrix\[.*)"
    ),
    "they expect a warning of theirs that does not apply, or that we do not give": (
        r"test_(warp_clip_cval_\w+\[2\]|denoise_bilateral_3d_multichannel|small_array|median_warning\[constant.*)"
        r"|test_out\[int\d*-bool\]"
    ),
    "we take float16 and any number of axes, where they expect an error": r"test_(exceptions|nd)",
    "we sum in another order or width, and they expect the last bits of theirs": (
        r"test_(orientation_continuity|func_kwargs_different_dtype|3d_cropped_camera_image)"
    ),
    "they write into a private attribute of a region, or expect a pickled one to be of our class": (
        r"test_(cache|pickling_region_properties)"
    ),
    "we count the histogram of a Dask array at once": r"test_dask_histogram",
}


def their_tests():
    return unpacked(SDIST, SHA256, "/tests/") / "tests/skimage"


@contextlib.contextmanager
def expecting_warnings(patterns):
    """As scikit-image's `expected_warnings`, in any words. A pattern that matches an empty text is optional."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        yield caught
    assert caught or all(each is None or re.search(each, "") for each in patterns or ()), "nothing warned"


class SwapSkimage(Swap):
    known, parts = KNOWN, (("scikit-image", ".", 0.95),)
    is_within = False

    def swap(self):
        for name in "_warnings", "testing":
            self.patch.setattr(f"skimage._shared.{name}.expected_warnings", expecting_warnings)
        modules = [
            [importlib.import_module(f"{top}.{name}") for top in ("wgpool.skimage", "skimage")] for name in FILES
        ]
        pairs = [(getattr(own, name), getattr(peer, name), peer) for own, peer in modules for name in own.__all__]
        for ours, theirs, peer in pairs:
            swapped = self.outermost(self.counted(ours), theirs)
            for module in peer, sys.modules[theirs.__module__], *[sys.modules["skimage"]] * ("img_as" in ours.__name__):
                self.patch.setattr(module, ours.__name__, swapped, raising=False)

    def outermost(self, ours, theirs):
        """A call that wgpool hands to scikit-image must reach scikit-image."""

        @functools.wraps(theirs)
        def swapped(*args, **kwargs):
            if self.is_within or not re.match(
                "test_|conftest", sys._getframe(1).f_globals["__name__"].rpartition(".")[2]
            ):
                return theirs(*args, **kwargs)
            self.is_within = True
            try:
                return ours(*args, **kwargs)
            finally:
                self.is_within = False

        return swapped


if __name__ == "__main__":
    root = their_tests()
    files = [root / module / f"test_{name}.py" for module, names in FILES.items() for name in names.split()]
    sys.exit(run_suite(__doc__, SwapSkimage, root, files))
