"""What an experiment reports."""

from typing import NamedTuple


class Claim(NamedTuple):
    """One statement of a paper, beside what was measured."""

    claim: str
    paper: str
    measured: str
    agrees: bool | None  # None where the paper says nothing
    note: str = ""
