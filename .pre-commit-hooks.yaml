# Any file may bear on placement, and so may a deleted one, which `files` would never match.
# Without `stages`, a hook would run at each stage that is installed, such as commit-msg and post-checkout.
- id: placeproof-audit
  name: placeproof audit
  description: Look for placement mistakes in the whole repository.
  entry: placeproof audit --check
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"
  language: python
  always_run: true
  pass_filenames: false
- id: placeproof-test
  name: placeproof test
  description: Run the placement policies.
  entry: placeproof test --strict
  stages: [pre-commit, pre-merge-commit, manual]
  minimum_pre_commit_version: "3.2.0"
  language: python
  always_run: true
  pass_filenames: false
