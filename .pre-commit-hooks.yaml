# The hooks run the `precedent` on the PATH, since pre-commit could only install one by compiling it.
# They take folders, not the changed files: an edit to a policy affects tests in other files.
# `forAll` tests need the solver. Where it is missing, add `--no-proofs` to the test hook's `args`.
# `always_run` also catches a commit that only deletes a file.
- id: precedent-test
  name: precedent test
  description: Checks that the authorization policies decide as their tests expect
  entry: precedent test --quiet
  args: [.]
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
- id: precedent-lint
  name: precedent lint
  description: Finds authorization policies that are useless or unsafe
  entry: precedent lint
  args: [.]
  language: system
  pass_filenames: false
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
