"""`make check-audit-mutants`: plants each bug of mutations.toml, and has execution catch it."""

import os
import shlex
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from driver.audits import AUDITED
from driver.command import BUILD, REPOSITORY, UNWINDIFF
from mutants.mutations import Mutation, read_mutations

MUTATIONS = Path(__file__).with_name("mutations.toml")
CAPTURES = BUILD / "share" / "unwindiff" / "suite" / "corpus" / "captures"


def is_contradicted(command: Path) -> bool:
    captures = [path for name in AUDITED for path in sorted(CAPTURES.glob(f"bad-cfi/*-{name}"))]
    result = subprocess.run(
        [command, "audit", *(f"--against={path}" for path in captures)], capture_output=True, text=True
    )
    is_caught = "execution contradicts" in result.stderr
    assert result.returncode == (2 if is_caught else 1), result.stderr
    return is_caught


def try_mutation(mutation: Mutation) -> bool:
    """The mutant lies beside the command, where it finds the adapters."""
    copy, command = BUILD / "mutants" / f"audit-{mutation.name}.c", UNWINDIFF.with_name(
        f"mutant-{mutation.name}"
    )
    copy.parent.mkdir(exist_ok=True)
    copy.write_text(mutation.apply((REPOSITORY / mutation.path).read_text()))
    inputs = shlex.split(os.environ["UNWINDIFF_MUTANT_INPUTS"])
    kept = [word for word in inputs if not word.endswith(f"/{mutation.path.with_suffix('.o')}")]
    compiler = shlex.split(os.environ["UNWINDIFF_MUTANT_COMPILER"])
    subprocess.run([*compiler, "-o", str(command), str(copy), *kept], cwd=REPOSITORY, check=True)
    try:
        is_caught = is_contradicted(command)
    finally:
        command.unlink()
    print(f"{'caught' if is_caught else 'SURVIVED':8}  {mutation.name}: {mutation.bug}", flush=True)
    return is_caught


def main(jobs: str) -> int:
    assert not is_contradicted(UNWINDIFF), "execution contradicts the audit as it is"
    with ThreadPoolExecutor(int(jobs)) as pool:
        return not all(list(pool.map(try_mutation, read_mutations(MUTATIONS))))


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
