"""The pre-commit hooks."""

import shutil

from project import REPOSITORY, ProjectTest


class Hooks(ProjectTest):
    def test_hooks_pass_until_a_policy_is_deleted(self) -> None:
        # A repository of their own, so that the test does not depend on the state of ours.
        hooks = self.scratch / "hooks"
        hooks.mkdir()
        shutil.copy(REPOSITORY / ".pre-commit-hooks.yaml", hooks)
        self.commit(hooks)
        self.commit()
        self.environment["PRE_COMMIT_HOME"] = str(self.scratch / "cache")

        output = self.expect(0, "pre-commit", "try-repo", hooks)
        self.assertRegex(output, r"precedent test\.+Passed")
        self.assertRegex(output, r"precedent lint\.+Passed")

        self.expect(0, "git", "rm", "authz/policies/guardrails.cedar")
        output = self.expect(1, "pre-commit", "try-repo", hooks, "precedent-test")
        self.assertRegex(output, r"precedent test\.+Failed")
