"""The archives of releases/, unpacked."""

import json
import subprocess
from pathlib import Path
from typing import Any

ARCHIVES = sorted((Path(__file__).parent / "releases").glob("*.tar.xz"))


def unpack(archive: Path, folder: Path) -> Path:
    subprocess.run(["tar", "--extract", "--touch", "--file", archive, "--directory", folder], check=True)
    return folder


def read(path: Path) -> Any:
    return json.loads(path.read_text())


def released_part(today: Any, released: Any) -> Any:
    """`today` without the fields that were added since `released`."""
    if isinstance(today, dict) and isinstance(released, dict):
        return {key: released_part(today[key], released[key]) for key in released if key in today}
    if isinstance(today, list) and isinstance(released, list) and len(today) == len(released):
        return [released_part(*pair) for pair in zip(today, released)]
    return today
