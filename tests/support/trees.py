"""An oracle for dependency trees."""


def is_tree(head_numbers):
    """Return whether the 1-based `head_numbers` have one root (0) that every word reaches."""
    head_numbers = list(head_numbers)
    dependents = {}
    for word, head in enumerate(head_numbers, start=1):
        dependents.setdefault(head, []).append(word)
    reached = list(dependents.get(0, []))
    for word in reached:
        reached += dependents.get(word, [])
    return head_numbers.count(0) == 1 and len(reached) == len(head_numbers)
