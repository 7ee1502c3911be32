"""The unwindiff command under test."""

import json
import os
import subprocess
from pathlib import Path
from typing import Any, Mapping

REPOSITORY = Path(__file__).resolve().parents[2]
BUILD = REPOSITORY / os.environ.get("UNWINDIFF_BUILD", "build")
UNWINDIFF = BUILD / "bin" / "unwindiff"
# It is there only if the system's QEMU loads no plugins.
FETCHED_QEMU = BUILD / "libexec" / "unwindiff" / "plugin-qemu"

# Only a guard against a hang: nothing is timed.
TIMEOUT_SECONDS = 900


def unwindiff(
    *arguments: object,
    status: int | None = 0,
    env: Mapping[str, str] | None = None,
    cwd: Path | None = None,
) -> "subprocess.CompletedProcess[str]":
    """Runs a command and asserts its exit status, unless that is None. `env` adds to the environment."""
    command = [str(UNWINDIFF), *map(str, arguments)]
    result = subprocess.run(
        command,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        env={**os.environ, **(env or {})},
        cwd=cwd,
        timeout=TIMEOUT_SECONDS,
    )
    assert status in (None, result.returncode), (
        f"{' '.join(command)}\nexited with {result.returncode}, not {status}\n"
        f"{result.stdout[-6000:]}\n{result.stderr[-6000:]}"
    )
    assert "GLib-CRITICAL" not in result.stderr, result.stderr[-6000:]
    return result


def unwind(source: Path, unwinder: object = "builtin", *options: object) -> list[dict[str, Any]]:
    """The lines of `unwind --format jsonl`."""
    output = unwindiff("unwind", "-u", unwinder, "--format", "jsonl", *options, source).stdout
    return [json.loads(line) for line in output.splitlines()]


def unseal(capture: Path) -> None:
    """Drops a capture's checksums, so that a test can edit it. It is then as release 0.1.0 wrote it."""
    metadata = json.loads((capture / "capture.json").read_text())
    del metadata["checksums"]
    (capture / "capture.json").write_text(json.dumps(metadata))


def check(*arguments: object, status: int | None = None) -> dict[str, dict[str, Any]]:
    """The runs of `check` on one input of one architecture, by unwinder. An error always fails."""
    result = unwindiff("check", "--json", "-", *arguments, status=status)
    assert result.returncode in (0, 1), result.stderr
    return {run["unwinder"]: run for run in json.loads(result.stdout)["runs"]}
