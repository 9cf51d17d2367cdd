"""The photos of a sheet's rows: where a column says, or else those that are named by the ID."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PureWindowsPath

from app.intake import ids
from app.intake.entries import Entry, Intake
from app.intake.files import Locator, files_under
from app.intake.listed import Place
from app.intake.shelves import id_in, is_photo, on_shelves, shelves
from app.intake.text import fold
from models.errors import BadInput


@dataclass(frozen=True)
class Line:
    """A row that names somebody."""

    number: int
    identity: str
    paths: list[str]
    """As the sheet gives them."""
    values: dict[str, str]
    metadata: dict[str, str]

    def entries(self, places: Sequence[Place]) -> list[Entry]:
        values = self.values
        options = {name: text for name, text in values.items() if name in ("camera", "box")}
        options |= {n: text.lower() for n, text in values.items() if n in ("modality", "framing")}
        files = files_under(places)
        return [Entry(f"row {self.number}: {file}", (file,), options=options) for file in files]


class PhotosByPath:
    def __init__(self, roots: Sequence[Place], lines: list[Line], intake: Intake) -> None:
        self._intake = intake
        locator = Locator(shelves(roots, [line.identity for line in lines]))
        paths = {written for line in lines for written in line.paths}
        self._exact = {written: at for written in paths if (at := locator.exactly(written))}
        self._moved = {written: locator.by_its_end(written) for written in paths - {*self._exact}}
        self._spellings: dict[Place, set[str]] = defaultdict(set)
        for written in paths:
            for place in {self._exact[written]} if written in self._exact else self._moved[written]:
                self._spellings[place].add(fold(str(PureWindowsPath(written))))

    def of(self, own: list[Line]) -> list[Entry]:
        entries = []
        for line in own:
            for written in line.paths:
                try:
                    entries += self._entries(line, written)
                except BadInput as error:
                    sample = f"row {line.number}: {written}"
                    self._intake.skip(sample, error.code, error.detail, line.identity)
        if not any(line.paths for line in own):
            _lacks_photo(own[0], "The row names no photo.", self._intake)
        return entries

    def _entries(self, line: Line, written: str) -> list[Entry]:
        if not (entries := line.entries([self._exact.get(written) or self._only(written)])):
            raise BadInput("empty_folder", "The folder has no photos.")
        return entries

    def _only(self, written: str) -> Place:
        """A path that is known only by its end must not get another person's photo."""
        if not self._moved[written]:
            raise BadInput("file_not_found", "This photo is not among the files.")
        place, *others = sorted(self._moved[written], key=str)
        if others or len(self._spellings[place]) > 1:
            advice = "Keep the photos in the folders that the sheet names."
            raise BadInput("ambiguous_path", f"It is not clear that this is {place}. {advice}")
        return place


class PhotosById:
    def __init__(self, roots: Sequence[Place], lines: list[Line], intake: Intake) -> None:
        self._intake = intake
        # A row that was skipped keeps its photo from going to an ID that is only alike.
        listed = {line.identity for line in lines} | {each.identity for each in intake.skipped}
        places = [p for p in on_shelves(shelves(roots, listed)) if p.is_dir() or is_photo(p)]
        owners = ids.pairs(map(id_in, places), listed - {""})
        self._places: dict[str, list[Place]] = defaultdict(list)
        for place in places:
            if owner := owners.get(id_in(place)):
                self._places[owner].append(place)
            else:
                intake.skip(place, "no_row", "Its name is not clearly the ID of any row.")

    def of(self, own: list[Line]) -> list[Entry]:
        line = own[0]
        if not (entries := line.entries(self._places[line.identity])):
            _lacks_photo(line, f"No photo is named {line.identity}.", self._intake)
        return entries


Photos = PhotosByPath | PhotosById


def _lacks_photo(line: Line, detail: str, intake: Intake) -> None:
    intake.skip(f"row {line.number}", "no_file", detail, line.identity)
