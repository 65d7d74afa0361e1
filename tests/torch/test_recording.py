"""Models with `wgpool.torch` that are compiled, exported or traced, and their export to ONNX."""

import io
import pickle
from functools import partial

import pytest

import wgpool

from ..oracles.vision import torchvision
from ..support import needs
from .test_operators import BOXES, noise, unpool

torch = needs("torch")
ours, F = needs("wgpool.torch"), torch.nn.functional
close = torch.testing.assert_close

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit:DeprecationWarning")


class Network(torch.nn.Module):
    def __init__(self, nn, functions):
        super().__init__()
        torch.manual_seed(0)
        self.convolution = torch.nn.Conv2d(1, 2, 1)
        self.pool, self.unpool = nn.MaxPool2d(2, return_indices=True), nn.MaxUnpool2d(2)
        self.rest = torch.nn.Sequential(nn.AvgPool2d(3, 1, 1), nn.LPPool2d(2, 2, 1), nn.AdaptiveMaxPool2d((2, None)))
        self.mean = functions.avg_pool2d

    def forward(self, x):
        y, indices = self.pool(self.convolution(x).exp())
        y = self.rest(self.unpool(y, indices, x.size()))
        return self.mean(y, (1, y.size(3)))  # this window follows the size of the input


def compiled(net, x):
    return torch.compile(net, fullgraph=True, dynamic=True, backend="aot_eager")


def exported(net, x):
    width = torch.export.Dim("half", min=3, max=50)
    torch.export.save(torch.export.export(net, (x,), dynamic_shapes=[{3: 2 * width}]), file := io.BytesIO())
    return torch.export.load(io.BytesIO(file.getvalue())).module()


def traced(net, x):
    torch.jit.save(torch.jit.trace(net, x), file := io.BytesIO())
    return torch.jit.load(io.BytesIO(file.getvalue()))


def symbolic(net, x):
    return pickle.loads(pickle.dumps(torch.fx.symbolic_trace(net)))


@pytest.mark.slow
@pytest.mark.parametrize("record", [compiled, exported, traced, symbolic])
def test_a_recorded_model_follows_its_input(record):
    model, oracle = record(Network(ours.nn, ours), noise(1, 1, 6, 8, dtype=torch.float32)), Network(torch.nn, F)
    for width in 8, 10:
        x = noise(1, 1, 6, width, dtype=torch.float32, seed=1).requires_grad_()
        before = wgpool.default_device().stats()["dispatches"]
        with torch._dynamo.config.patch(error_on_recompile=True):
            got, expected = ((y := net(x), *torch.autograd.grad(y.square().sum(), x)) for net in (model, oracle))
        close(got, expected, rtol=1e-4, atol=1e-5)
        assert wgpool.default_device().stats()["dispatches"] >= before + 12


class Detector(torch.nn.Module):
    def __init__(self, nn, ops):
        super().__init__()
        self.shrink = nn.FractionalMaxPool2d(2, output_ratio=0.75)
        self.align, self.pool = ops.RoIAlign(2, 0.5, 2, True), ops.RoIPool((2, 2), 0.5)

    def forward(self, x):
        y, boxes = self.shrink(x), [10 * x[0, 0, :2, :4].detach().cumsum(1) - 5]
        return self.align(y, boxes) + self.pool(y, boxes)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::torch.jit.TracerWarning")
@pytest.mark.parametrize("record", [compiled, exported, traced, symbolic])
def test_a_recorded_model_follows_its_boxes_and_draws_as_pytorch_does(record):
    x = noise(1, 2, 6, 8, dtype=torch.float32).requires_grad_()
    model, oracle = record(Detector(ours.nn, ours.nn), x.detach().flip(3)), Detector(torch.nn, torchvision().ops)

    def seeded(net, seed):
        torch.manual_seed(seed)
        return (y := net(x)), *torch.autograd.grad(y.square().sum(), x)

    for seed in 1, 2:
        close(seeded(model, seed), seeded(oracle, seed))


def test_a_compiled_call_runs_on_the_device_that_it_names(device):
    f = torch.compile(lambda x: ours.max_pool1d(x, 2, device=device), fullgraph=True, backend="aot_eager")
    y = f(noise(1, 4).requires_grad_())
    assert (forward := device.stats()["dispatches"]) > 0
    y.sum().backward()
    assert device.stats()["dispatches"] > forward


def as_onnx(f, x):
    module = type("Model", (torch.nn.Module,), {"forward": lambda self, x: f(x)})()
    torch.onnx.export(module, (x,), file := io.BytesIO(), input_names=["x"], dynamo=False)
    return file.getvalue()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("f", "node"),
    [
        (lambda x: ours.max_pool2d(x, 3, 2, 1, ceil_mode=True), "MaxPool"),
        (lambda x: ours.max_pool2d(x, 2, return_indices=True, channels_last=True)[1], "MaxPool"),
        (lambda x: ours.avg_pool2d(x, 3, 2, 1, count_include_pad=False), "AveragePool"),
        (lambda x: ours.lp_pool2d(x, 2, 2), "AveragePool"),
        (lambda x: ours.adaptive_max_pool2d(x, 2), "MaxPool"),
        (lambda x: ours.adaptive_avg_pool2d(x, 1), "GlobalAveragePool"),
        (lambda x: ours.global_avg_pool(x, channels_last=True), "GlobalAveragePool"),
        (ours.global_max_pool, "ReduceMax"),
    ],
)
def test_an_onnx_export_has_standard_nodes(f, node):
    file, x = as_onnx(f, noise(1, 2, 4, 6, dtype=torch.float32)), noise(1, 2, 4, 6, dtype=torch.float32, seed=1)
    nodes = needs("onnx").load_from_string(file).graph.node
    assert node in {each.op_type for each in nodes} and not any(each.domain for each in nodes)
    close(torch.from_numpy(needs("onnxruntime").InferenceSession(file).run(None, {"x": x.numpy()})[0]), f(x))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize(
    ("f", "words"),
    [
        (lambda x: ours.avg_pool2d(x, 2, divisor_override=3), "divisor_override"),
        (lambda x: ours.adaptive_avg_pool2d(x, 3), "adaptive_avg_pool2d"),
        (lambda x: ours.roi_align(x, BOXES, 2), "roi_align: .* ONNX"),
        (partial(unpool, "max_unpool2d", ours), "max_unpool2d: .* ONNX"),
        (lambda x: torch.ops.wgpool.global_max_pool(x, False, None), "wgpool::global_max_pool"),
    ],
)
def test_what_onnx_lacks_raises(f, words):
    with pytest.raises(RuntimeError, match=words):
        as_onnx(f, torch.ones(1, 2, 4, 4))
