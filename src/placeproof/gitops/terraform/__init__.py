"""Follows what Terraform deploys: a root module or a plan, and each helm_release in it."""
