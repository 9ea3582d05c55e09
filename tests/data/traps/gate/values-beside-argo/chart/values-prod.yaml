tolerations:
- operator: Exists
