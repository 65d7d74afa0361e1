"""Small cases modelled on public bug reports against other libraries' pools in PyTorch, each with the right result."""

import pytest

from ..support import needs

torch, ours = needs("torch"), needs("wgpool.torch")

pytestmark = pytest.mark.filterwarnings("ignore:.*torch.jit:DeprecationWarning")


def test_a_tangent_follows_the_maximum():
    forward_ad = torch.autograd.forward_ad
    with forward_ad.dual_level():
        x = forward_ad.make_dual(torch.tensor([[[1.0, 5, 8, 2]]]), torch.tensor([[[10.0, 20, 30, 40]]]))
        assert forward_ad.unpack_dual(ours.max_pool1d(x, 2)).tangent.tolist() == [[[20, 30]]]


def test_a_gradient_penalty_passes_through_a_pool():
    x, weight = torch.arange(16.0).reshape(1, 1, 2, 2, 4).requires_grad_(), torch.tensor(3.0, requires_grad=True)
    (slope,) = torch.autograd.grad((weight * ours.max_pool3d(weight * x, 2)).sum(), x, create_graph=True)
    slope.square().sum().backward()
    # Each of two maxima has the slope w^2, so the penalty is 2 w^4.
    assert weight.grad == 8 * 3**3


def test_a_trace_does_not_keep_the_result_of_its_example():
    traced = torch.jit.trace(ours.nn.AdaptiveMaxPool2d(1), torch.zeros(1, 1, 2, 2))
    assert traced(torch.tensor([[[[10.0, 20], [30, 40]]]])).tolist() == [[[[40]]]]


def test_a_model_can_be_traced_symbolically():
    traced = torch.fx.symbolic_trace(torch.nn.Sequential(ours.nn.AvgPool2d(2)))
    assert traced(torch.arange(8.0).reshape(1, 1, 2, 4)).tolist() == [[[[2.5, 4.5]]]]
