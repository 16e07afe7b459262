"""The `kx` command, which is a program of its own inside the package."""

import os
import sys
from pathlib import Path

from kx._wheels import cublaslt_folders


def main() -> None:
    package = Path(__file__).absolute().parent
    # A bundle and a build have it beside their python/ folder.
    prefix = package if (package / "bin").is_dir() else package.parents[1]
    folders = [os.environ.get("LD_LIBRARY_PATH", ""), *cublaslt_folders()]
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))
    os.execv(prefix / "bin" / "kx", ["kx", *sys.argv[1:]])


if __name__ == "__main__":
    main()
