"""Saving a plugin's fitted state as one file of arrays, without pickle."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from zipfile import BadZipFile

import numpy as np

from qrl.core.errors import UserError

_SPARSE_PARTS = ("data", "indices", "indptr")


def save_state(path: Path, state: Mapping[str, Any]) -> None:
    """Each value is a NumPy array, a SciPy CSR or CSC array, or anything that JSON can hold."""
    arrays: dict[str, Any] = {}
    contents: dict[str, Any] = {}
    for name, value in state.items():
        if isinstance(value, np.ndarray):
            arrays[name], contents[name] = value, {}
        elif hasattr(value, "indptr"):
            arrays |= {f"{name}.{part}": getattr(value, part) for part in _SPARSE_PARTS}
            contents[name] = {"format": value.format, "shape": list(map(int, value.shape))}
        else:
            contents[name] = {"value": value}
    with path.open("wb") as stream:
        np.savez(
            stream, allow_pickle=False, **arrays, **{".json": np.frombuffer(json.dumps(contents).encode(), np.uint8)}
        )


def load_state(path: Path) -> dict[str, Any]:
    """Read what `save_state` wrote."""
    try:
        with np.load(path, allow_pickle=False) as arrays:
            contents = json.loads(arrays[".json"].tobytes())
            return {name: _restore(arrays, name, described) for name, described in contents.items()}
    except (BadZipFile, EOFError, KeyError, OSError, ValueError) as error:
        raise UserError(f"{path} is missing or damaged: {error}") from error


def _restore(arrays: Mapping[str, np.ndarray], name: str, described: Mapping[str, Any]) -> Any:
    if "format" not in described:
        return described["value"] if "value" in described else arrays[name]
    from scipy import sparse

    kind = sparse.csr_array if described["format"] == "csr" else sparse.csc_array
    return kind(tuple(arrays[f"{name}.{part}"] for part in _SPARSE_PARTS), shape=described["shape"])
