"""NumPy's `.npz` files, written so that their arrays can be mapped into memory. NumPy itself would read them whole."""

import math
import mmap
import struct
from collections.abc import Mapping
from pathlib import Path
from typing import IO
from zipfile import ZIP_STORED, ZipFile, ZipInfo

import numpy as np
from numpy.lib import format as npy

_ALIGNMENT = 64
_HEADER = struct.Struct("<26xHH")
"""A member's header, which ends with the lengths of the name and of the extra fields that follow it."""
_FIELD = struct.Struct("<HH")
_PADDING_FIELD = 0xD935
_ZIP64_FIELD_BYTES = 20


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    path.unlink(missing_ok=True)  # Truncating a file would break the arrays that are mapped from it.
    with path.open("wb") as stream, ZipFile(stream, "w") as archive:
        for name, values in arrays.items():
            member = ZipInfo(f"{name}.npy")
            start = stream.tell() + _HEADER.size + len(member.filename.encode()) + _FIELD.size + _ZIP64_FIELD_BYTES
            member.extra = _FIELD.pack(_PADDING_FIELD, -start % _ALIGNMENT) + bytes(-start % _ALIGNMENT)
            with archive.open(member, "w", force_zip64=True) as content:
                npy.write_array(content, np.asarray(values), (1, 0), allow_pickle=False)


def map_arrays(path: Path) -> dict[str, np.ndarray]:
    """The file's arrays, which are read only as they are used. Changing one does not change the file."""
    with path.open("rb") as stream, ZipFile(stream) as archive:
        content = mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_COPY)
        return {member.filename.removesuffix(".npy"): _map(content, stream, member) for member in archive.infolist()}


def _map(content: mmap.mmap, stream: IO[bytes], member: ZipInfo) -> np.ndarray:
    if member.compress_type != ZIP_STORED or not 0 <= member.header_offset <= len(content) - _HEADER.size:
        raise ValueError(f"{member.filename} is compressed or out of place")
    stream.seek(member.header_offset + _HEADER.size + sum(_HEADER.unpack_from(content, member.header_offset)))
    npy.read_magic(stream)
    shape, is_by_column, dtype = npy.read_array_header_1_0(stream)
    values = np.frombuffer(content, dtype, math.prod(shape), stream.tell())
    return np.require(values, requirements="A").reshape(shape, order="F" if is_by_column else "C")
