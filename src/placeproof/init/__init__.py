"""What a new user starts from: a first policy, and the JSON Schema for editors."""
