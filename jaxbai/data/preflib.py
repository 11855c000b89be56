"""Preferences from ranked ballots in PrefLib's formats (Mattei and Walsh 2013)."""

import collections
import dataclasses
import re
from pathlib import Path
from typing import ClassVar

import numpy as np

from jaxbai.core.checks import InputError, check_choice, checked_fields
from jaxbai.data.text import checked_file, read_text, tidy
from jaxbai.data.wins import Compared, Wins, check_arms

SUFFIXES = (".soc", ".soi", ".toc", ".toi")
MAX_PAIRS = 10**10  # ballots times the square of the number of options
_PLACE = r"(?:\d+|\{\s*\d+(?:\s*,\s*\d+)*\s*\})"
_BALLOT = re.compile(rf"(\d{{1,15}})\s*:\s*((?:{_PLACE}(?:\s*,\s*{_PLACE})*)?)")
_FIELD = re.compile(r"#\s*([a-z ]+?)\s*(\d*)\s*:\s*(.*)", re.IGNORECASE)


@checked_fields
@dataclasses.dataclass(frozen=True)
class PrefLib(Compared):
    """Ballots in a .soc, .soi, .toc or .toi file. A duel asks a random voter.

    Options that a ballot leaves out come `"last"`, tied with each other. With `unranked="skip"`, a
    pair is judged only by the ballots that rank both.
    """

    name: ClassVar[str] = "preflib"
    path: Path | str
    unranked: str = "last"

    def read(self) -> Wins:
        skip = check_choice("unranked", self.unranked, ("last", "skip")) == "skip"
        path = checked_file(self.path)
        fields, options, ballots = _parts(path)
        size, voters = len(options), sum(count for count, _ in ballots.values())
        check_arms(path, size)
        if len(ballots) * size**2 > MAX_PAIRS:
            raise InputError(
                f"{path} has {len(ballots):,} different ballots on {size:,} options. The limit on "
                f"ballots × options² is {MAX_PAIRS:,}."
            )
        for field, found in (("number voters", voters), ("number alternatives", size)):
            if fields.get(field, str(found)) != str(found):
                raise InputError(
                    f"{path} states {field.upper()}: {fields[field]}, but holds {found}. Was it "
                    "cut short? If it was edited, correct that line."
                )
        complete = fields.get("data type", path.suffix).lower().endswith("oc")
        places = np.array(
            [_places(f"{path}, line {n},", o, options, complete) for n, (_, o) in ballots.items()],
            np.int16,
        )
        counts = np.array([count for count, _ in ballots.values()], float)
        heard = places < size if skip else np.ones(places.shape, bool)
        above = np.array([counts @ ((own < places) & heard) for own in places.T[..., None]])
        wins = ((counts * heard.T) @ heard + above - above.T) / 2  # a tie is half a win
        np.fill_diagonal(wins, 0)
        account = f"{voters:,} ballots. Tied options get half a win each."
        if (places == size).any():
            account += (
                " A pair is judged by the ballots that rank both."
                if skip
                else " Options that a ballot leaves out come last."
            )
        times = collections.Counter(options.values())
        names = [name if times[name] == 1 else f"{name} ({n})" for n, name in options.items()]
        return Wins(wins, names, account)


def _places(where: str, order: str, options: dict[int, str], complete: bool) -> list[int]:
    """Each option's place on a ballot, from 0; or the number of options, if it is left out."""
    if "{" in order:
        groups = enumerate(re.findall(_PLACE, order))
        named = [(int(n), place) for place, group in groups for n in group.strip("{}").split(",")]
    else:
        named = [(int(n), place) for place, n in enumerate(order.split(",")) if n]
    found = dict(named)
    if len(found) < len(named) or not found.keys() <= options.keys():
        number = next(n for n, _ in named if n not in options or found.pop(n, None) is None)
        fault = "twice" if number in options else "but no ALTERNATIVE NAME line does"
        raise InputError(f"{where} names option {number} {fault}.")
    if complete and len(found) < len(options):
        raise InputError(f"{where} must rank all {len(options)} options, but does not.")
    return [found.get(number, len(options)) for number in options]


def _parts(path: Path) -> tuple[dict[str, str], dict[int, str], dict[int, tuple[int, str]]]:
    """The header's fields, each option's name, and by line, each ballot's count and order."""
    fields, options, ballots = {}, {}, {}
    text = read_text(path).replace("\xa0", " ")
    for number, line in enumerate(map(tidy, text.splitlines()), 1):
        if ballot := _BALLOT.fullmatch(line):
            ballots[number] = int(ballot[1]), ballot[2]
        elif field := _FIELD.fullmatch(line):
            if field[1].casefold() == "alternative name" and field[2]:
                options[int(field[2])] = field[3] or field[2]
            fields[field[1].casefold()] = field[3]
        elif line and not line.startswith("#") and (fields or line[0].isdigit()):  # not a title
            raise InputError(
                f"{path}, line {number}, holds {line!r:.80}. In PrefLib's format since 2022, a "
                "line starts with # or is a count and a ranking, such as `12: 3,{1,4},2`."
            )
    if not options or not ballots:
        lacks = "ballots" if options else "line such as `# ALTERNATIVE NAME 1: Ada`"
        raise InputError(f"{path} has no {lacks}. Is it a whole PrefLib file?")
    return fields, options, ballots
