image: b
