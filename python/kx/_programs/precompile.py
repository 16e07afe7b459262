"""Compiles the programs that ship with the package, so that `qr` never waits for them.

    python -m kx._programs.precompile FOLDER CHIP [--largest SIZE]

A file in the compile cache is named by its key, and by the tools that made it. Kx reads
a shipped file by the key alone.
"""

import argparse
import itertools
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from kx import _native
from kx._programs.operation import ArrayType
from kx._programs.solvers import Qr

# Every class of sizes starts at 1, or just after a power of two or three times one.
_SIZES = [1] + [factor * 2**power + 1 for power in range(2, 15) for factor in (2, 3)]


def list_programs(chip: str, largest: int) -> set[str]:
    """Of `qr` with its default options, one for each class and real type."""
    sizes = [size for size in _SIZES if size <= largest]
    sources = [Qr().source([ArrayType((1, 1), x)]) for x in ("float32", "float64")]
    return {
        _native.narrow(source, [(m, n)], chip)
        for source, m, n in itertools.product(sources, sizes, sizes)
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Compiles the programs that ship.")
    parser.add_argument("folder", type=Path)
    parser.add_argument("chip")
    parser.add_argument("--largest", type=int, default=max(_SIZES))
    options = parser.parse_args()
    programs = list_programs(options.chip, options.largest)
    options.folder.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory() as cache, ThreadPoolExecutor(os.cpu_count()) as pool:
        os.environ.update(KX_CACHE_DIR=cache, KX_CACHE_MIB="4096")
        list(pool.map(_native.compile, programs, itertools.repeat(options.chip)))
        for file in Path(cache).glob("llvmcache-*"):
            shutil.copyfile(file, options.folder / file.stem.partition("-")[2])


if __name__ == "__main__":
    main()
