locals { mod = "../../infra" }
terraform { source = local.mod }
inputs = { taint_spot = false }
