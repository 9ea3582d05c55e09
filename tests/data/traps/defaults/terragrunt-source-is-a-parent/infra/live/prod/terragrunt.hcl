terraform { source = "../.." }
inputs = { taint_spot = false }
