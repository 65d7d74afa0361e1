"""`wgpool.torch` as operators: their derivatives, transforms and memory. PyTorch's own pools are the oracle."""

import sys
import weakref
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given

import wgpool
from wgpool.testing import calls

from ..oracles.vision import torchvision
from ..support import examples, needs

torch = needs("torch")
ours, F, func = needs("wgpool.torch"), torch.nn.functional, torch.func
close = torch.testing.assert_close

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit:DeprecationWarning")


def noise(*shape, dtype=torch.float64, seed=0):
    """Positive elements that all differ, by far more than a finite difference's step."""
    order = torch.randperm(int(np.prod(shape)), generator=torch.Generator().manual_seed(seed))
    return (0.5 + order / max(len(order), 1)).to(dtype).reshape(shape)


def unpool(name, module, x):
    """Each plane's elements go to every second place."""
    n = int(name[-2])
    indices = 2 * torch.arange(x.shape[-n:].numel()).reshape(x.shape[-n:])
    return getattr(module, name)(x, indices.expand(x.shape).contiguous(), 2)


ARGUMENTS = {
    "max_pool": (2, 1, 1),
    "avg_pool": (2, 2, 1, True, False),
    "lp_pool": (3, 2, 1),
    "adaptive_max_pool": (2,),
    "adaptive_avg_pool": (2,),
}
# Boxes that overlap, in two images, and one that lies partly outside.
BOXES = torch.tensor([[1, 0.2, 0.4, 2.1, 1.7], [0, 0, 0, 2, 2], [1, 1, 1, 6, 2]], dtype=torch.float64)
SHAPES = {"1": (1, 2, 5), "2": (1, 2, 3, 3), "3": (1, 2, 2, 2, 3)}
SHAPES |= {"fractional_max_pool3d": (1, 2, 4, 4, 4), "roi_pool": (2, 2, 3, 3), "roi_align": (2, 2, 3, 3)}
FUNCTIONS = [name for name in ours.__all__ if name.islower() and name != "nn"]
# One function of each kind.
KINDS = [name for name in FUNCTIONS if name[-2:] not in ("1d", "3d")]


def pool(name, module, x):
    if "unpool" in name:
        return unpool(name, module, x)
    if name.startswith("roi"):
        return getattr(torchvision().ops if module is F else module, name)(x, BOXES, 2)
    if name.startswith("fractional"):
        samples = torch.tensor([[[0.1, 0.9, 0.4], [0.7, 0.3, 0.8]]], dtype=x.dtype)[..., : int(name[-2])]
        return getattr(module, name)(x, 2, 2, _random_samples=samples)
    if name.startswith("global"):
        if module is F:
            return x.flatten(2).max(2).values if "max" in name else x.flatten(2).mean(2)
        return getattr(module, name)(x)
    return getattr(module, name)(x, *ARGUMENTS[name[:-2]])


def example(name):
    return noise(*SHAPES.get(name, SHAPES.get(name[-2], SHAPES["2"])))


class Recorder(torch.utils._python_dispatch.TorchDispatchMode):
    """Lists the calls of wgpool's operators."""

    def __init__(self):
        super().__init__()
        self.calls = []

    def __torch_dispatch__(self, operator, types, args=(), kwargs=None):
        if operator.namespace == "wgpool":
            self.calls.append((operator, args))
        return operator(*args, **kwargs or {})


@pytest.mark.slow
@pytest.mark.parametrize("name", FUNCTIONS)
def test_derivatives_agree_with_finite_differences(name):
    f, x = partial(pool, name, ours), example(name).requires_grad_()
    options = {"fast_mode": True, "check_batched_grad": True}
    assert torch.autograd.gradcheck(f, x, check_forward_ad=True, check_batched_forward_grad=True, **options)
    assert torch.autograd.gradgradcheck(f, x, check_fwd_over_rev=True, **options)


@pytest.mark.slow
@pytest.mark.parametrize("name", FUNCTIONS)
def test_every_operator_passes_opcheck(name):
    x = example(name).requires_grad_()
    with Recorder() as recorder:
        pool(name, ours, x.detach())
        # The operators behind a function are the same for any number of axes.
        if name in KINDS:
            y = pool(name, ours, x)
            torch.autograd.grad(torch.autograd.grad(y, x, y, create_graph=True), y, x)
        if name == "max_pool2d":
            for each in x, x.detach():
                ours.max_pool2d(each, 2, return_indices=True)
    for operator, args in dict(reversed(recorder.calls)).items():
        leaves = [each.detach().requires_grad_() if i < 2 and is_float(each) else each for i, each in enumerate(args)]
        torch.library.opcheck(operator, leaves)


def is_float(value):
    return isinstance(value, torch.Tensor) and value.is_floating_point()


TRANSFORMS = {
    "jacrev": func.jacrev,
    "jacfwd": func.jacfwd,
    "hessian": lambda f: func.hessian(lambda x: f(x).square().sum()),
    "reverse over reverse": lambda f: func.jacrev(func.jacrev(f)),
    "reverse over forward": lambda f: func.jacrev(func.jacfwd(f)),
    "forward over forward": lambda f: func.jacfwd(func.jacfwd(f)),
    "per-sample gradients": lambda f: lambda x: func.vmap(func.grad(lambda x: f(x).square().sum()), 2)(twice(x, 2)),
    "gradient of a map": lambda f: lambda x: func.grad(lambda x: func.vmap(f, 1)(x).square().sum())(twice(x, 1)),
    "functionalize": func.functionalize,
}


def twice(x, axis):
    return torch.stack([x, 3 + x], axis)


@pytest.mark.filterwarnings("ignore:There is a performance drop")
@pytest.mark.parametrize("name", KINDS)
def test_function_transforms(name):
    x = example(name)
    theirs = partial(pool, name, F)
    if name.startswith(("roi", "fractional")):
        # These lack some derivatives, so the matrix that each multiplies by stands in for it.
        matrix = torch.autograd.functional.jacobian(theirs, x * x)
        theirs = partial(torch.tensordot, matrix, dims=x.ndim)
    for label, transform in TRANSFORMS.items():
        got, expected = (transform(lambda x, f=f: f(x * x))(x) for f in (partial(pool, name, ours), theirs))
        close(got, expected, rtol=1e-5, atol=1e-5, msg=lambda message, label=label: f"{label}: {message}")


def test_a_batch_of_inputs_is_one_call():
    with Recorder() as recorder:
        y = func.vmap(ours.nn.MaxPool1d(2), 1)(x := noise(2, 3, 4))
    assert len(recorder.calls) == 1 and torch.equal(y, F.max_pool1d(x, 2).transpose(0, 1))
    assert func.vmap(ours.nn.MaxPool1d(2))(x[:0]).shape == (0, 3, 2)
    with pytest.raises(ValueError, match="max_pool1d: input must have 2 axes"):
        func.vmap(ours.nn.MaxPool1d(2))(x[0])


@pytest.mark.parametrize("name", KINDS)
def test_derivatives_with_channels_last(name):
    def moved(x):
        module = SimpleNamespace(**{name: partial(last, getattr(ours, name))})
        return pool(name, module, x * x)

    def last(function, *args, **kwargs):
        args = [each.movedim(1, -1) if torch.is_tensor(each) and each.ndim == 4 else each for each in args]
        return function(*args, **kwargs, channels_last=True).movedim(-1, 1)

    x, transform = example(name), TRANSFORMS["hessian"]
    close(transform(moved)(x), transform(lambda x: pool(name, ours, x * x))(x))


@pytest.mark.parametrize("power", [1, 2, 1.5, np.inf, -np.inf])
def test_a_norm_has_second_derivatives_at_any_power(power):
    x = noise(1, 2, 5).requires_grad_()
    f = lambda x: ours.lp_pool1d(x * x, power, 2, ceil_mode=True)  # noqa: E731
    assert torch.autograd.gradcheck(f, x, fast_mode=True, check_forward_ad=True)
    assert torch.autograd.gradgradcheck(f, x, fast_mode=True, check_fwd_over_rev=True)


@pytest.mark.parametrize(
    ("name", "shape", "args"),
    [
        ("max_pool1d", (1, 300), (256, 11)),  # its last offset is all ones in a byte
        ("max_pool1d", (1, 1 << 16), (1 << 16,)),
        ("max_pool2d", (1, 4, 9), ((3, 2), (4, 2), 1, 2, True)),
        ("adaptive_max_pool2d", (1, 7, 3), ((3, 4),)),
    ],
)
def test_derivatives_follow_the_indices_in_any_window(name, shape, args):
    x = noise(*shape).sort().values.requires_grad_()
    results = []
    for module in ours, F:
        y, indices = getattr(module, name)(x, *args, return_indices=True)
        (slope,) = torch.autograd.grad(y.square().sum(), x, create_graph=True)
        results.append((y, indices, slope, *torch.autograd.grad(slope, x, x)))
    close(*results)


def test_the_second_derivative_of_a_maximum_is_zero_and_not_missing():
    x = noise(1, 4).requires_grad_()
    (slope,) = torch.autograd.grad(ours.max_pool1d(x, 2).sum(), x, create_graph=True)
    close(torch.autograd.grad(slope.sum(), x)[0], torch.zeros_like(x))


def test_only_a_byte_for_each_maximum_travels_between_the_passes(device):
    x = noise(1, 2, 8, 8, dtype=torch.float32).requires_grad_()
    y = ours.max_pool2d(x, 3, 2, 1, device=device)
    y.backward(y.detach())
    stats = device.stats()
    assert stats["bytes_uploaded"] == stats["bytes_downloaded"] == x.nbytes + y.nbytes + y.numel()


@pytest.mark.parametrize("offsets", [torch.zeros(1, 3, dtype=torch.uint8), torch.zeros(1, 2)])
def test_the_backward_operator_refuses_what_cannot_be_its_offsets(offsets):
    settings = [2], [2], [0], [1], False, False, None
    with pytest.raises(ValueError, match="max_pool1d: grad and any offsets"):
        torch.ops.wgpool.max_pool1d_backward(torch.ones(1, 2), offsets, [1, 4], torch.contiguous_format, *settings)


def test_a_flat_or_empty_window_has_no_derivatives():
    x = torch.zeros(1, 2, dtype=torch.float64)
    assert not func.hessian(lambda x: ours.lp_pool1d(x, 2, 2).sum())(x).any()
    assert not func.jvp(lambda x: ours.max_pool1d(x, 2, 1, 1, 3), (x,), (x + 1,))[1].any()


@pytest.mark.parametrize("name", FUNCTIONS)
def test_meta_tensors_have_the_shapes_that_wgpool_gives(name):
    @examples(8)
    @given(calls(getattr(wgpool, name), dtypes=["f4"]))
    def agrees(call):
        expected = getattr(wgpool, name)._operation.graph(call.args, call.kwargs).results
        args = [on_meta(each) for each in call.args]
        got = getattr(ours, name)(*args, **{key: on_meta(each) for key, each in call.kwargs.items()})
        got = got if isinstance(got, tuple) else [got]
        assert [(y.device.type, y.shape, str(y.dtype)) for y in got] == [
            ("meta", form.shape, f"torch.{form.dtype}") for form in expected
        ]

    agrees()


def on_meta(value):
    if isinstance(value, list):
        return list(map(on_meta, value))
    if not isinstance(value, np.ndarray):
        return value
    return torch.empty(value.shape, dtype=getattr(torch, value.dtype.name), device="meta")


@pytest.mark.parametrize("device", ["cpu", "meta"])
@pytest.mark.parametrize(
    ("args", "kwargs", "error", "words"),
    [
        ((9,), {}, ValueError, "9"),
        ((0,), {}, ValueError, "kernel_size must be at least 1"),
        ((2.5,), {}, TypeError, "kernel_size must be an integer"),
        (((2, 2, 2),), {}, ValueError, "kernel_size must be one value or 2"),
        ((), {}, TypeError, "'kernel_size' is missing"),
        ((2,), {"kernel_size": 2}, TypeError, "twice"),
        ((2,), {"strides": 2}, TypeError, "strides"),
        ((2,), {"out": None}, TypeError, "out is not supported"),
        ((2,), {"device": "cuda"}, TypeError, "Device"),
    ],
)
def test_bad_arguments_are_named(device, args, kwargs, error, words):
    with pytest.raises(error, match=f"max_pool2d: .*{words}"):
        ours.max_pool2d(torch.ones(1, 4, 4, device=device), *args, **kwargs)


def test_arguments_may_be_numpy_values_or_tensors():
    x = noise(1, 4, 4)
    y, indices = ours.max_pool2d(x, np.array([2, 2]), torch.tensor(2), np.int8(0), return_indices=np.True_)
    close(ours.max_unpool2d(y, indices.numpy(), range(2, 3), output_size=x.shape), F.max_unpool2d(y, indices, 2))


@pytest.mark.slow
@pytest.mark.parametrize("name", KINDS)
def test_what_is_saved_is_freed_by_the_backward_pass(name, device, without_the_collector):
    saved = []

    def pack(tensor):
        saved.append(weakref.ref(tensor))
        return tensor

    x = example(name).requires_grad_() + 0
    with torch.autograd.graph.saved_tensors_hooks(pack, lambda tensor: tensor):
        y = pool(name, SimpleNamespace(**{name: partial(getattr(ours, name), device=device)}), x)
    x = weakref.ref(x)
    assert x() is None and bool(saved) == ("avg" not in name)
    y.sum().backward(retain_graph=True)
    assert all(each() is not None for each in saved)
    y.sum().backward()
    assert all(each() is None for each in saved) and device.stats()["bytes_in_use"] == 0


@pytest.mark.parametrize("name", KINDS)
def test_the_input_and_the_result_may_change_before_the_backward_pass(name):
    x = example(name).requires_grad_()
    y = pool(name, ours, changed := x + 0)
    changed.neg_()
    close(torch.autograd.grad(y.add_(1).sum(), x), torch.autograd.grad(pool(name, F, x).sum(), x))


@pytest.mark.parametrize("element_bytes", [2, 4])
def test_bfloat16_stays_narrow_if_ml_dtypes_is_installed(element_bytes, device, monkeypatch):
    needs("ml_dtypes")
    if element_bytes == 4:
        monkeypatch.setitem(sys.modules, "ml_dtypes", None)
    x = noise(1, 2, 8, 8, dtype=torch.bfloat16).requires_grad_()
    y, expected = ours.avg_pool2d(x, 2, device=device), F.avg_pool2d(x, 2)
    close((y, *torch.autograd.grad(y, x, y)), (expected, *torch.autograd.grad(expected, x, expected)))
    stats = device.stats()
    assert stats["bytes_uploaded"] == stats["bytes_downloaded"] == element_bytes * (x.numel() + y.numel())


def test_gradients_without_an_adapter(monkeypatch):
    monkeypatch.setattr("wgpool.torch._kernels.has_usable_adapter", lambda: False)
    monkeypatch.setattr("wgpool._execute.call.lacks_adapter", lambda: True)
    for name in KINDS:
        x = example(name).requires_grad_()
        y = pool(name, ours, changed := x + 0)
        changed.neg_()
        close(*(torch.autograd.grad(each.square().sum(), x) for each in (y, pool(name, F, x))))


@pytest.mark.parametrize("name", ["roi_pool", "roi_align"])
def test_boxes_in_a_list_or_a_batch(name):
    f, x = partial(getattr(ours, name), output_size=2), example(name).to(memory_format=torch.channels_last)
    y = f(x, BOXES)
    assert y.is_contiguous() and f(x, []).shape == (0, 2, 2, 2)
    close([f(x, [BOXES[1:2, 1:], BOXES[::2, 1:]]), f(x, BOXES.tolist())], [y[[1, 0, 2]], y])
    close(func.vmap(f, (None, 0))(x, torch.stack([BOXES, BOXES.flip(0)])), torch.stack([y, y.flip(0)]))
    with pytest.raises(ValueError, match=f"{name}: .* item 1 has"):
        f(x, [BOXES[:, 1:], BOXES])
    with pytest.raises(ValueError, match=f"{name}: box 0 is in image 1"):
        f(x[:1], BOXES)


@pytest.mark.parametrize(
    ("shape", "ratio", "words"), [((1, 4, 4), None, "either"), ((1, 4, 4), 1.5, "at most 1"), ((4,), 0.5, "3 axes")]
)
def test_a_bad_fractional_pool(shape, ratio, words):
    with pytest.raises(ValueError, match=f"fractional_max_pool2d: .*{words}"):
        ours.fractional_max_pool2d(torch.ones(shape), 2, output_ratio=ratio)
