- id: placeproof-audit
  name: placeproof audit
  description: Look for placement mistakes in the whole repository.
  entry: placeproof audit --check
  language: python
  files: (\.(ya?ml|json|tf|tfvars|tpl|env)|(^|/)Kustomization)$
  pass_filenames: false
- id: placeproof-test
  name: placeproof test
  description: Run the placement policies.
  entry: placeproof test --strict
  language: python
  files: (\.(ya?ml|json|tf|tfvars|tpl|env)|(^|/)Kustomization)$
  pass_filenames: false
