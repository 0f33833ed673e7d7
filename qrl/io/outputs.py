"""Writing to a place that the user chose, without replacing anything that qrl did not write."""

import json
from pathlib import Path

from qrl.core.errors import UserError
from qrl.io.writing import write_json

MANIFEST = "export.json"


def move_in(scratch: Path, out: Path) -> list[str]:
    """Replace the folder's last export, and nothing else in it."""
    manifest, files = out / MANIFEST, sorted(path.name for path in scratch.iterdir())
    earlier = {Path(name).name for name in json.loads(manifest.read_bytes())["files"]} if manifest.exists() else set()
    if taken := [name for name in files if (out / name).exists() and name not in earlier]:
        raise UserError(f"{out / taken[0]} exists, and no export wrote it; choose another --out")
    write_json(manifest, {"files": sorted({*earlier, *files})})
    for name in files:
        (scratch / name).replace(out / name)
    for name in earlier - set(files):
        (out / name).unlink(missing_ok=True)
    write_json(manifest, {"files": files})
    return files
