inputs = { taint_spot = false }
