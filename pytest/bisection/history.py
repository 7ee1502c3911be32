"""Git repositories for the tests to bisect."""

import os
import subprocess
from pathlib import Path

# The user's own settings, such as signed commits, must not reach these repositories.
ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    **{f"GIT_{role}_NAME": "test" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "test@example.invalid" for role in ("AUTHOR", "COMMITTER")},
}


class History:
    """A line of commits, each of which has the given text as its file `name`."""

    def __init__(self, path: Path, name: str, texts: list[str]) -> None:
        self.path = path
        path.mkdir()
        self.git("init", "-q", "-b", "main")
        for number, text in enumerate(texts):
            (path / name).write_text(text)
            (path / "NEWS").write_text(f"{number}\n")
            self.git("add", ".")
            self.git("commit", "-q", "-m", f"Change {number}")
        self.commits = self.git("rev-list", "--reverse", "main").split()

    def git(self, *arguments: object) -> str:
        command = ["git", "-C", str(self.path), *map(str, arguments)]
        environment = {**os.environ, **ENVIRONMENT}
        return subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True, check=True).stdout

    def state(self) -> list[str]:
        """All that a bisection might leave behind."""
        questions = [
            "status --porcelain=2 --branch --ignored",
            "diff",
            "reflog",
            "for-each-ref",
            "worktree list",
        ]
        return [self.git(*question.split()) for question in questions]
