"""DTensors, in two gloo processes on the CPU."""

import os

import pytest
from torch_samples import tensor, torch

import kx
from samples import assert_all_close, assert_close, normal


def check_a_sharded_batch(distribute, count):
    from torch.distributed.tensor import Replicate, Shard

    for batch in 4, 3, 1:
        a, b = tensor(batch, 6, 4), tensor(batch, 6, 2, seed=1)
        sharded = distribute(a, Shard(0)), distribute(b, Shard(0))
        with count() as counter:
            results = [*kx.qr(sharded[0]), kx.lstsq(*sharded).solution]
        assert counter.get_total_counts() == 0
        assert {each.placements for each in results} == {(Shard(0),)}
        expected = *torch.linalg.qr(a), torch.linalg.pinv(a) @ b
        assert_all_close([each.full_tensor() for each in results], expected)

    a, weights = tensor(4, 6, 4), tensor(4, 2, grad=True)
    shared = distribute(weights.detach(), Replicate()).requires_grad_()
    kx.matmul(distribute(a, Shard(0)), shared).full_tensor().sin().sum().backward()
    (a @ weights).sin().sum().backward()
    assert_close(shared.grad.full_tensor(), weights.grad)
    with pytest.raises(TypeError, match="must be a DTensor"):
        kx.matmul(distribute(a, Shard(0)), weights)
    check_one_matrix_for_all(distribute, count)


def check_one_matrix_for_all(distribute, count):
    from torch.distributed.tensor import Replicate, Shard

    a, b = tensor(6, 4, grad=True), tensor(5, 6, 2, seed=1)
    shared = distribute(a.detach(), Replicate()).requires_grad_()
    sides = distribute(b, Shard(0))
    with count() as counter:
        x, info = kx.lstsq(shared, sides)
    assert counter.get_total_counts() == 0
    assert x.placements == info.placements == (Shard(0),)
    results = x.full_tensor(), torch.linalg.pinv(a) @ b
    assert_close(*results)
    for each in results:
        each.sin().sum().backward()
    assert_close(shared.grad.full_tensor(), a.grad)


def check_sharded_rows(distribute, count):
    from torch.distributed.tensor import Replicate, Shard

    # In the last shapes a rank has fewer rows than columns.
    for shape in (40, 5), (2, 41, 4), (7, 5), (5, 4), (2, 1):
        a = torch.tensor(normal(*shape), requires_grad=True)
        rows = Shard(len(shape) - 2)
        sharded = distribute(a.detach(), rows).requires_grad_()
        with count() as counter:
            q, r = kx.qr(sharded)
        assert counter.get_total_counts() == 1
        assert (q.placements, r.placements) == ((rows,), (Replicate(),))
        results, expected = (q.full_tensor(), r.full_tensor()), torch.linalg.qr(a)
        assert_all_close(results, expected)
        assert_close(kx.qr(sharded, "r").R.full_tensor(), expected.R)
        for q, r in results, expected:
            (q.sin().sum() + r.cos().sum()).backward()
        assert_close(sharded.grad.full_tensor(), a.grad)

    deficient = tensor(9, 1).expand(9, 4).contiguous()
    q, r = (each.full_tensor() for each in kx.qr(distribute(deficient, Shard(0))))
    assert_all_close((q @ r, q.mT @ q), (deficient, torch.eye(4)))
    columns = kx.qr(distribute(tensor(6, 4), Shard(1)))
    assert_close(columns.R.full_tensor(), torch.linalg.qr(tensor(6, 4)).R)


def work(rank, store, check):
    from torch.distributed.device_mesh import init_device_mesh
    from torch.distributed.tensor import distribute_tensor
    from torch.distributed.tensor.debug import CommDebugMode

    torch.distributed.init_process_group("gloo", store, rank=rank, world_size=2)
    mesh = init_device_mesh("cpu", (2,))
    check(lambda x, placement: distribute_tensor(x, mesh, [placement]), CommDebugMode)
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()
    # A mesh keeps gloo's threads alive, and one that wants the GIL during Python's
    # shutdown aborts the process.
    os._exit(0)


@pytest.mark.parametrize("check", [check_a_sharded_batch, check_sharded_rows])
def test_two_ranks(tmp_path, monkeypatch, check):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    torch.multiprocessing.spawn(work, (f"file://{tmp_path}/store", check), nprocs=2)
