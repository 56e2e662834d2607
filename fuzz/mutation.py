"""Random small edits to bytes or text."""


def mutated(rng, data, pieces):
    """Return `data` with one to four edits. `pieces` are inserts that a parser may get wrong."""
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        at, other = (rng.randint(0, len(data)) for _ in range(2))
        piece = rng.choice(pieces)
        new = rng.choices(
            [piece, piece[:0], data[other : other + rng.choice([1, 4, 40])], piece * 300],
            [20, 4, 6, 1],
        )[0]
        # Overwriting keeps the lengths that the data states true, so that a parser gets further.
        lost = rng.choices([len(new), 0, 1, 9, len(data)], [10, 8, 4, 2, 1])[0]
        data = data[:at] + new + data[at + lost :]
    return data
