"""Errors in a user's input."""

import difflib
from collections.abc import Iterable, Mapping
from typing import Any

MAX_LISTED_CHOICES = 20


class UserError(Exception):
    """One or more errors in the input. The command line shows them without a traceback."""

    def __init__(self, *messages: str) -> None:
        self.mistakes = list(dict.fromkeys(messages))  # a public name: see docs/python.md
        super().__init__("\n".join(self.mistakes))


def format_validation_error(details: Mapping[str, Any]) -> str:
    """Format pydantic's error `details` as a phrase that follows the name of the value."""
    return f"{details['msg'].replace('Input should', 'should')}; found {details['input']!r}"


def format_unknown_name_error(category: str, name: object, valid_names: Iterable[str]) -> str:
    """Report `name` as an unknown `category`, with the closest of `valid_names` or else all."""
    choices = {choice.lower(): choice for choice in valid_names}
    if closest := difflib.get_close_matches(str(name).lower(), choices, n=1, cutoff=0.5):
        return f"unknown {category} '{name}'; did you mean '{choices[closest[0]]}'?"
    if len(choices) > MAX_LISTED_CHOICES:
        return f"unknown {category} '{name}'; see `harness ls`"
    return f"unknown {category} '{name}'; choose from {', '.join(choices.values())}"
