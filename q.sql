select built(repeat('x', 100))
