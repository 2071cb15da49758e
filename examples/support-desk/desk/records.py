"""Generated tickets and a generated handbook."""

from random import Random

_ITEMS = ["kettle", "lamp", "tent", "keyboard", "jacket", "blender"]
_FAULTS = ["arrived late", "is cracked", "does not start", "was billed twice", "is the wrong size"]


def read_ticket(ticket: int) -> str:
    """Return the whole conversation of a ticket."""
    random = Random(ticket)
    lines = range(random.randint(60, 160))
    return "\n".join(f"Customer: my {random.choice(_ITEMS)} {random.choice(_FAULTS)}." for _ in lines)


def read_handbook(ticket: int) -> str:
    """Return the chapters of the handbook that may apply to a ticket."""
    random = Random(-ticket)
    return "\n".join(
        f"Rule {rule}: if a {random.choice(_ITEMS)} {random.choice(_FAULTS)}, offer {rule % 90}%."
        for rule in range(1, 400)
    )
