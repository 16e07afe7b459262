"""Times contenders in turn on the same fresh inputs, and checks every result."""

import functools
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import torch

from kxtest.accuracy import Verdict

# Several times any L2 cache.
FLUSH_BYTES = 512 * 2**20
# Clearing it so often keeps the card busy while even a slow host enqueues the call, so
# that the time does not include Python's.
FLUSHES = 4


@dataclass
class Entry:
    """A contender that is ready to run."""

    # Enqueues the whole call on the current stream, and returns its results.
    run: Callable[[], Sequence[torch.Tensor]]
    facts: dict[str, Any] = field(default_factory=dict)


@dataclass
class Contender:
    name: str
    is_peer: bool
    set_up: Callable[[], Entry]
    judge: Callable[[Sequence[torch.Tensor]], Verdict]
    entry: Entry | None = None
    times_us: list[float] = field(default_factory=list)
    verdict: Verdict = field(default_factory=lambda: Verdict({}, []))
    spent_seconds: float = 0

    @contextmanager
    def attempt(self) -> Iterator[None]:
        """Counts the time spent. An error ends this contender, and no other."""
        start = time.perf_counter()
        try:
            yield
        except RuntimeError as error:
            self.verdict.failures.append(str(error).strip())
        self.spent_seconds += time.perf_counter() - start


@functools.cache
def _flush_buffer() -> torch.Tensor:
    return torch.empty(FLUSH_BYTES // 4, dtype=torch.int32, device="cuda")


def _time_once(entry: Entry) -> tuple[float, Sequence[torch.Tensor]]:
    start, stop = (torch.cuda.Event(enable_timing=True) for _ in range(2))
    for _ in range(FLUSHES):
        _flush_buffer().zero_()
    start.record()
    results = entry.run()
    stop.record()
    stop.synchronize()
    return 1000 * start.elapsed_time(stop), results


def race(
    contenders: list[Contender],
    refill: Callable[[int], None],
    runs: int,
    peer_seconds: float,
) -> None:
    """`refill` draws new inputs from a seed, into the buffers that all read."""
    refill(0)
    for contender in contenders:
        with contender.attempt():
            contender.entry = contender.set_up()
            # The package `kx` builds a call's graph the second time.
            for _ in range(1 if contender.is_peer else 2):
                _time_once(contender.entry)
        contender.spent_seconds = 0

    for run in range(runs):
        refill(run + 1)
        first = run % len(contenders)
        for contender in contenders[first:] + contenders[:first]:
            too_slow = contender.is_peer and contender.spent_seconds > peer_seconds
            if not contender.entry or contender.verdict.failures or too_slow:
                continue
            with contender.attempt():
                microseconds, results = _time_once(contender.entry)
                contender.times_us.append(microseconds)
                contender.verdict = contender.verdict.merge(contender.judge(results))
                # What the next run fails to write must not pass for a result.
                for result in results:
                    result.fill_(torch.nan if result.is_floating_point() else -1)


def trace(entry: Entry) -> list[dict[str, Any]]:
    """The name, start and duration of each kernel of one call."""
    _flush_buffer().zero_()
    torch.cuda.synchronize()
    activities = [torch.profiler.ProfilerActivity.CUDA]
    with torch.profiler.profile(activities=activities, acc_events=True) as profile:
        entry.run()
        torch.cuda.synchronize()
    spans = sorted(
        (event.time_range.start, event.time_range.elapsed_us(), event.name)
        for event in profile.events()
        if event.device_type == torch.autograd.DeviceType.CUDA
    )
    return [
        {"name": name, "start_us": round(start - spans[0][0], 2), "us": round(us, 2)}
        for start, us, name in spans
    ]
