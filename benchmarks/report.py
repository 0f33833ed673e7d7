"""How a benchmark prints its cases."""

import json
import sys


def case(name: str, ours: float, peer: float, **more: object) -> dict:
    """Times are in seconds, so a ratio above 1 means that qrl is faster."""
    made = {"name": name, "ours": ours, "peer": peer, "ratio": peer / ours, **more}
    print(f"{name}: qrl {ours:.3f} s, peer {peer:.3f} s, ratio {peer / ours:.1f}", more or "", file=sys.stderr)
    return made


def finish(cases: list[dict], as_json: bool, **more: object) -> None:
    if as_json:
        print(json.dumps({"cases": cases, **more}))
    elif more:
        print(json.dumps(more, indent=2))
