"""ROI pooling against torchvision, and fractional pooling against PyTorch: values, indices and gradients."""

import numpy as np
import pytest
from hypothesis import assume, given, strategies as st

import wgpool
from wgpool._ops.rois import roi_pool_with_indices
from wgpool.testing import calls

from ..support import examples, needs, noise, run
from .vision import torchvision

torch = needs("torch")
F = torch.nn.functional


def tensor(value):
    if isinstance(value, list):
        return list(map(tensor, value))
    if not isinstance(value, np.ndarray):
        return value
    # PyTorch takes a bfloat16 from numpy only as bits.
    return torch.from_numpy(value.copy().view(f"i{value.itemsize}")).view(getattr(torch, value.dtype.name))


def both(call, function):
    """Our results and theirs, each as a list that ends with the gradient. They take channels only first."""
    x, *args = call.args
    options = {name: tensor(value) for name, value in call.kwargs.items()}
    planes = -3 - call.name.endswith("3d") if options.pop("channels_last", False) else -1
    ours, given_x = run(call), tensor(x).requires_grad_()
    theirs = function(given_x.movedim(-1, planes), *map(tensor, args), **options)
    ours, theirs = (list(each) if isinstance(each, tuple) else [each] for each in (ours, theirs))
    theirs = [each.movedim(planes, -1) for each in theirs]
    grad = np.random.default_rng(0).integers(-2, 3, ours[0].shape).astype(x.dtype)
    theirs[0].backward(tensor(grad))
    ours.append(wgpool.vjp(getattr(wgpool, call.name), *call.args, **call.kwargs)[1](grad))
    return list(map(tensor, ours)), [*theirs, given_x.grad]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["fractional_max_pool2d", "fractional_max_pool3d"])
def test_fractional_pools_agree(name):
    @examples(16)
    @given(calls(name, dtypes=["float32", "float16", "bfloat16", "float64"], layouts=False, max_cells=1000))
    def agrees(call):
        # Upstream bug: where 16 bits cannot count the elements of an axis, a window can start beyond its end.
        assume(call.args[0].itemsize > 2 or max(call.args[0].shape) < 64)
        torch.testing.assert_close(*both(call, getattr(F, name)), rtol=0, atol=0, equal_nan=True)

    agrees()


@pytest.mark.slow
@examples(60)
@given(calls("roi_pool", dtypes=["float32", "float64"], layouts=False, max_cells=1000))
def test_roi_pool_agrees(call):
    torch.testing.assert_close(*both(call, torchvision().ops.roi_pool), rtol=0, atol=0)


@examples(60)
@given(calls("roi_align", dtypes=["float32", "float64"], layouts=False, finite=True, max_cells=1000))
def test_roi_align_agrees(call):
    x = call.args[0]
    # The two sum in different orders, and so overflow in different bins.
    assume(np.abs(x).max() < 1e30)
    share = 1e-5 if x.itemsize == 4 else 1e-13
    (y, grad), (their_y, their_grad) = both(call, torchvision().ops.roi_align)
    torch.testing.assert_close(y, their_y, rtol=0, atol=share * float(np.abs(x).max()) + 1e-37)
    torch.testing.assert_close(grad, their_grad, rtol=10 * share, atol=10 * share)


def test_the_indices_of_roi_pool_agree():
    x, boxes = noise((2, 3, 9, 11)), np.float32([[1, 0, 1, 8, 7], [0, 6, 5, 20, 20]])
    torchvision()
    y, indices = torch.ops.torchvision.roi_pool(tensor(x), tensor(boxes), 1.0, 3, 2)
    torch.testing.assert_close(tensor(list(roi_pool_with_indices(x, boxes, (3, 2)))), [y, indices.long()])


@examples(200)
@given(
    st.sampled_from([2, 3]), st.sampled_from([2, 2, 1, 0, 3]), st.integers(1, 5), st.integers(1, 4), st.integers(1, 4)
)
def test_the_same_fractional_geometries_are_refused(n, leading, size, window, count):
    x, name = np.zeros([2] * leading + [size] * n, np.float32), f"fractional_max_pool{n}d"
    try:
        theirs = getattr(F, name)(tensor(x), window, count).shape
    except (RuntimeError, IndexError):
        with pytest.raises(ValueError, match=name):
            getattr(wgpool, name)(x, window, count)
    else:
        assert getattr(wgpool, name)(x, window, count).shape == theirs
