"""Work that is too long for every run is done in turns, and the commit chooses the turn."""

# Set by conftest.py from --turn, and to None by --all.
current = 0


def turn(items, turns):
    """This run's share of the items: one in every `turns`, or all of them under --all."""
    items = list(items)
    return items if current is None else items[current % turns :: turns]
