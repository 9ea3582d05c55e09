terraform { source = "${local.base}?ref=v1" }
locals { base = "git::x//vpc" }
inputs = merge(local.common, {})
