"""Tells the user that Uncanny made up for a client's mistake, which a card would not."""

from uncanny.tree import Tree


def announce_defect(name: str, subject: str, message: str) -> None:
    announce = Tree.find().load_core().uncanny_announce_client_defect
    announce(name.encode(), subject.encode(), message.encode())
