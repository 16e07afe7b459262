"""Finds the cuBLASLt that pip installed for PyTorch, JAX or CuPy."""

import os
import sys

# Those of CUDA 13 and 12.
_FOLDERS = ("nvidia/cu13/lib", "nvidia/cublas/lib")


def cublaslt_folders() -> list[str]:
    folders = (os.path.join(root, folder) for root in sys.path for folder in _FOLDERS)
    return [os.path.abspath(folder) for folder in folders if os.path.isdir(folder)]
