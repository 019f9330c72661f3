"""A user's repository, with the example project in `authz`."""

import os
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]


class ProjectTest(unittest.TestCase):
    def setUp(self) -> None:
        self.scratch = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.root = self.scratch / "repository"
        self.environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith(("GIT_", "GITHUB_", "CVC5"))
        }
        self.environment["GIT_CONFIG_GLOBAL"] = os.devnull
        shutil.copytree(REPOSITORY / "examples/docshare", self.root / "authz")

    def expect(self, status: int, *command: str | Path, stdin: str = "") -> str:
        """Runs a command in the repository, and gives all that it printed."""
        result = subprocess.run(
            command,
            cwd=self.root,
            env=self.environment,
            input=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            check=False,
        )
        self.assertEqual(result.returncode, status, result.stdout)
        return result.stdout

    def break_a_claim(self, name: str) -> None:
        path, condition = self.root / name, "resource.sensitivity >= 3"
        text = path.read_text(encoding="utf-8")
        self.assertIn(condition, text)
        path.write_text(text.replace(condition, "resource.sensitivity >= 0"), encoding="utf-8")

    def commit(self, folder: Path | None = None) -> None:
        git = ["git", "-C", str(folder or self.root)]
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        self.expect(0, *git, "init", "--quiet")
        self.expect(0, *git, "add", "--all")
        self.expect(0, *git, *identity, "commit", "--quiet", "--allow-empty", "--message=state")
