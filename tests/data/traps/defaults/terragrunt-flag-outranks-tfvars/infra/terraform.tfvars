taint_spot = true
