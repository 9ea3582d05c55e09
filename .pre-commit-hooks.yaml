# Any file may bear on placement, and so may a deleted one, which `files` would never match.
- id: placeproof-audit
  name: placeproof audit
  description: Look for placement mistakes in the whole repository.
  entry: placeproof audit --check
  language: python
  always_run: true
  pass_filenames: false
- id: placeproof-test
  name: placeproof test
  description: Run the placement policies.
  entry: placeproof test --strict
  language: python
  always_run: true
  pass_filenames: false
