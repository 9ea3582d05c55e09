locals {
 repo = "git::git@github.com:acme/infra.git"
 name = "eks"
}
