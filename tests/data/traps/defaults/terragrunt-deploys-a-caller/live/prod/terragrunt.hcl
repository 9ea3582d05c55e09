terraform { source = "../..//stack" }
inputs = { taint_spot = false }
