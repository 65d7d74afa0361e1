"""Against PyTorch: values, indices, gradients and refusals. And `wgpool.torch` itself."""

import copy

import numpy as np
import pytest
from hypothesis import assume, given, strategies as st

import wgpool
from wgpool.testing import calls

from ..support import examples, needs, run

torch = needs("torch")
F = torch.nn.functional
KINDS = "max_pool", "avg_pool", "lp_pool", "adaptive_max_pool", "adaptive_avg_pool", "max_unpool"


def tensors(args):
    return [torch.from_numpy(each.copy()) if isinstance(each, np.ndarray) else each for each in args]


@pytest.mark.slow
@pytest.mark.parametrize("name", [f"{kind}{n}d" for kind in KINDS for n in (1, 2, 3)])
def test_values_indices_and_gradients(name):
    @examples(25)
    @given(
        calls(name, dtypes=["float32"], layouts=False, max_cells=1500).filter(
            lambda call: "channels_last" not in call.kwargs
        )
    )
    def agrees(call):
        x = call.args[0]
        # PyTorch sums in another order, so the two overflow in different windows.
        assume(name.startswith(("max", "adaptive_max")) or not (np.abs(x[np.isfinite(x)]) > 1e30).any())
        # Upstream bug, which the release that CI pins has mended: infinite norms come out as 1.
        assume(not ("lp" in name and np.isinf(call.args[1]) and torch.__version__ < "2.13"))
        if "unpool" in name:
            # PyTorch's threads race on duplicate indices, and it wants the batch in output_size or neither.
            torch.set_num_threads(1)
        ours, args = run(call), tensors(call.args)
        theirs = getattr(F, name)(args[0].requires_grad_(), *args[1:], **call.kwargs)
        (y, *indices), (their_y, *their_indices) = (
            each if isinstance(each, tuple) else [each] for each in (ours, theirs)
        )
        scale = np.abs(np.nan_to_num(x, posinf=0, neginf=0)).max(initial=0)
        tolerance = {"rtol": 0, "atol": 0} if "max" in name else {"rtol": 1e-4, "atol": 1e-5 * scale + 1e-30}
        np.testing.assert_allclose(y, their_y.detach(), **tolerance, strict=True)

        # Upstream bug: a window that dilation leaves empty gets an index out of range, and a wild gradient.
        empty = name.startswith("max_pool") and (wgpool.reference.__dict__[name](
            np.ones_like(x), *call.args[1:], **call.kwargs | {"return_indices": False}) != 1).any()  # fmt: skip
        if empty:
            return
        if indices:
            np.testing.assert_array_equal(indices[0], their_indices[0], strict=True)
        # PyTorch's chain rule makes NaN of 0 * inf around a norm that is zero or not finite.
        if "lp" in name and not (np.isfinite(y).all() and np.isfinite(x).all() and y.all() and x.all()):
            return
        grad = np.random.default_rng(0).standard_normal(y.shape, np.float32)
        their_y.backward(torch.from_numpy(grad))
        got = wgpool.vjp(getattr(wgpool, name), *call.args, **call.kwargs)[1](grad)
        np.testing.assert_allclose(got, args[0].grad, rtol=1e-4, atol=1e-4 * max(1, np.abs(got).max(initial=0)))

    agrees()


@pytest.mark.slow
@pytest.mark.parametrize("n", [1, 2, 3])
@pytest.mark.parametrize("kind", KINDS[:5])
def test_the_same_geometries_are_refused(kind, n):
    small = st.sampled_from([1, 2, 1, 2, 3, 4, 5, 0])
    sizes = st.one_of(small, st.tuples(*[small] * n))
    shapes = st.sampled_from([n + 2, n + 2, n + 1, n + 1, n, n + 3]).flatmap(lambda rank: st.tuples(*[small] * rank))

    @examples(300)
    @given(shapes, sizes, sizes, st.sampled_from([0, 0, 1, 2, -1]), st.sampled_from([1, 1, 2, 3, 0]), st.booleans())
    def agrees(shape, window, stride, padding, dilation, ceil):
        args = {"max_pool": (window, stride, padding, dilation, ceil), "avg_pool": (window, stride, padding, ceil)}
        args = args.get(kind, (2, window, stride, ceil) if kind == "lp_pool" else (window,))
        # Upstream bug: lp_pool1d cannot take its window as a tuple.
        assume(not (kind == "lp_pool" and isinstance(window, tuple) and n == 1))
        try:
            theirs = tuple(getattr(F, f"{kind}{n}d")(torch.zeros(shape, requires_grad=True), *args).shape)
        except (RuntimeError, IndexError, ValueError):
            theirs = None
        try:
            form = wgpool._form.Form.of(shape, np.dtype(np.float32))
            ours = getattr(wgpool, f"{kind}{n}d")._operation.prepare((form,), args, {}).results[0].shape
        except ValueError:
            ours = None
        # Upstream bug: an output size of 1 takes a shortcut past the checks of rank and of empty axes.
        assume(not (kind == "adaptive_avg_pool" and np.all(np.equal(window, 1)) and ours is None))
        assert ours == theirs

    agrees()


@pytest.mark.slow
def test_a_network_follows_the_same_loss_curve():
    from wgpool.torch import nn

    torch.manual_seed(0)

    def pools(module):
        return (
            module.MaxPool2d(3, 2, 1),
            module.AvgPool2d(2, ceil_mode=True),
            module.LPPool2d(2, 2, 1),
            module.AdaptiveAvgPool2d(2),
        )

    layers = [torch.nn.Conv2d(1, 6, 3), torch.nn.Conv2d(6, 8, 3, padding=1), torch.nn.Linear(32, 3)]
    x, labels = torch.randn(24, 1, 20, 20), torch.arange(24) % 3
    x += labels[:, None, None, None] * 0.5

    def losses(module):
        (first, second, last), (a, b, c, d) = copy.deepcopy(layers), pools(module)
        net = torch.nn.Sequential(first, a, torch.nn.Tanh(), second, b, c, d, torch.nn.Flatten(), last)
        optimizer, curve = torch.optim.SGD(net.parameters(), lr=0.05), []
        for _ in range(40):
            optimizer.zero_grad()
            loss = F.cross_entropy(net(x), labels)
            loss.backward()
            optimizer.step()
            curve.append(loss.item())
        return curve

    before = wgpool.default_device().stats()["dispatches"]
    ours, theirs = losses(nn), losses(torch.nn)
    assert wgpool.default_device().stats()["dispatches"] >= before + 40 * 8 and ours[-1] < 0.7 * ours[0]
    np.testing.assert_allclose(ours, theirs, rtol=1e-4)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16, torch.int32])
def test_modules_pool_and_unpool_tensors(dtype):
    x = torch.randperm(96).reshape(2, 3, 4, 4).to(dtype, memory_format=torch.channels_last)
    y, indices = wgpool.torch.nn.MaxPool2d(2, return_indices=True)(x)
    assert y.dtype == dtype and y.is_contiguous(memory_format=torch.channels_last)
    expected = F.max_unpool2d(*F.max_pool2d(x.float(), 2, return_indices=True), 2, output_size=(5, 5))
    assert torch.equal(wgpool.torch.nn.MaxUnpool2d(2)(y, indices, (5, 5)).float(), expected)
