"""Print a Markdown table one row at a time, as its values are measured."""


def print_row(*values):
    print(f"| {' | '.join(map(str, values))} |", flush=True)


def print_header(*names):
    print()
    print_row(*names)
    print("|---|" + "--:|" * (len(names) - 1))
