c = { version = "1.34" }
