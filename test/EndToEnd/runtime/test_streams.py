"""A QR that uses a second stream, under repetition and in a graph."""

import pytest

from kxtest.program import TorchCall
from kxtest.qr_text import qr_text
from qr_checks import assert_passes
from targets import CUDA

# The worker of the huge tests has PyTorch loaded already.
pytestmark = [pytest.mark.gpu, pytest.mark.xdist_group("huge")]


@pytest.mark.parametrize(
    ("shape", "reason"),
    [
        ((2, 4096, 4096), "look_ahead"),
        ((8, 1500, 1500), "look_ahead"),
        ((1, 9000, 2000), "halves"),
        ((301, 300, 300), "two_streams"),
    ],
    ids=str,
)
def test_every_run_and_replay_gives_the_same_bits(shape, reason):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    program = CUDA.compile(qr_text(shape, "f32"))
    assert reason in program.explanation
    stream = torch.cuda.Stream()
    with torch.cuda.stream(stream):
        a = torch.randn(shape, device="cuda")
        call = TorchCall(program, [a])
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph, stream=stream):
            call()
        call()
        first = [each.clone() for each in call.outputs]
        assert_passes(a, *first)
        for launch in [call, graph.replay] * 20:
            for each in call.outputs:
                each.fill_(torch.nan)
            launch()
            assert all(map(torch.equal, call.outputs, first))
