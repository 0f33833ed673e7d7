"""Saving a plugin's fitted state as one file of arrays, without pickle."""

import hashlib
import json
import os
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path
from tokenize import TokenError
from typing import Any
from zipfile import BadZipFile, ZipFile, is_zipfile

import numpy as np

from qrl.core.errors import UserError
from qrl.io.npz import map_arrays, write_arrays
from qrl.io.strings import Strings

SHARED_BYTES = 10_000
"""A smaller array is not worth sharing between files."""
_SPARSE_PARTS = ("data", "indices", "indptr")
_CONTENTS = ".json"
_LINKS = ".links"
"""For each array that another file holds, that file's relative path and the array's name there."""


def save_state(path: Path, state: Mapping[str, Any]) -> None:
    """Each value is a NumPy array, a SciPy CSR or CSC array, `Strings`, or anything that JSON can hold."""
    arrays: dict[str, Any] = {}
    contents: dict[str, Any] = {}
    for name, value in state.items():
        if isinstance(value, np.ndarray):
            arrays[name], contents[name] = value, {}
        elif isinstance(value, Strings):
            arrays |= {f"{name}.{part}": getattr(value, part) for part in Strings.PARTS}
            contents[name] = {"format": "strings"}
        elif hasattr(value, "indptr"):
            arrays |= {f"{name}.{part}": getattr(value, part) for part in _SPARSE_PARTS}
            contents[name] = {"format": value.format, "shape": list(map(int, value.shape))}
        else:
            contents[name] = {"value": value}
    write_arrays(path, arrays | {_CONTENTS: _as_array(contents)})


def load_state(path: Path) -> dict[str, Any]:
    """Open what `save_state` wrote. Only its JSON values are read at once, and the rest as it is used."""
    try:
        arrays = _linked_arrays(path)
        contents = json.loads(arrays[_CONTENTS].tobytes())
        return {name: _restore(arrays, name, described) for name, described in contents.items()}
    except (BadZipFile, EOFError, KeyError, OSError, TokenError, ValueError) as error:
        raise UserError(f"{path} is missing or damaged: {error}") from error


def share_arrays(paths: Iterable[Path]) -> None:
    """Rewrite those of the files that `save_state` wrote, so that only the first keeps an array that several have.

    They must then be moved together.
    """
    holders: dict[tuple[object, ...], tuple[Path, str]] = {}
    for path in filter(_is_state, paths):
        arrays, links = _linked_arrays(path), {}
        for name, values in arrays.items():
            if values.nbytes >= SHARED_BYTES:
                key = (
                    values.dtype,
                    values.shape,
                    hashlib.sha256(np.ascontiguousarray(values).view(np.uint8).data).digest(),
                )
                if (holder := holders.setdefault(key, (path, name)))[0] != path:
                    links[name] = Path(os.path.relpath(holder[0], path.parent)).as_posix(), holder[1]
        write_arrays(path, {name: arrays[name] for name in arrays if name not in links} | {_LINKS: _as_array(links)})


def _is_state(path: Path) -> bool:
    if not (path.is_file() and is_zipfile(path)):
        return False
    with ZipFile(path) as archive:
        return f"{_CONTENTS}.npy" in archive.namelist()


def _linked_arrays(path: Path) -> dict[str, np.ndarray]:
    arrays, arrays_of = map_arrays(path), cache(map_arrays)
    links = json.loads(arrays.pop(_LINKS).tobytes()) if _LINKS in arrays else {}
    return arrays | {name: arrays_of(path.parent / holder)[there] for name, (holder, there) in links.items()}


def _as_array(value: object) -> np.ndarray:
    return np.frombuffer(json.dumps(value).encode(), np.uint8)


def _restore(arrays: Mapping[str, np.ndarray], name: str, described: Mapping[str, Any]) -> Any:
    if "format" not in described:
        return described["value"] if "value" in described else arrays[name]
    if described["format"] == "strings":
        return Strings(*(arrays[f"{name}.{part}"] for part in Strings.PARTS))
    from scipy import sparse

    kind = sparse.csr_array if described["format"] == "csr" else sparse.csc_array
    return kind(tuple(arrays[f"{name}.{part}"] for part in _SPARSE_PARTS), shape=described["shape"])
