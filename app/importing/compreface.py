"""People and their photos, from a running CompreFace. It is only read.

Nothing that it says in an error is repeated, since its refusal of a key quotes the key.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import count
from typing import TypeVar
from urllib.parse import quote

import httpx
from pydantic import BaseModel, ValidationError

from app import words
from app.api.compreface import PREFIX
from app.api.compreface.replies import StoredFaces, Subjects
from app.intake.entries import Enrollee, Entry, Intake
from app.intake.text import clean
from dprime_client.address import bare_url
from dprime_client.contract.checked import fits_a_header
from dprime_client.contract.imports import Remark
from models.errors import BadInput, SetupError, TooLarge, Unavailable

M = TypeVar("M", bound=BaseModel)

KEY_VARIABLE = "COMPREFACE_API_KEY"
PAGE = 1_000
LARGEST_REPLY = 64 * 2**20
TIMEOUT = 60
KEY_CODES = (10, 20, 32)
"""An unknown key, none, and one that may not read."""

NO_PHOTOS = "CompreFace has no photo of this subject. Enrol one."
NOT_KEPT = "CompreFace did not keep this photo, as when `save_images_to_db` is off. Enrol it again."


class _Failure(BaseModel):
    code: int


class CompreFace:
    """Several threads may use one at the same time."""

    def __init__(self, url: str, http: httpx.Client) -> None:
        self.url, self._http = url, http

    def read(self) -> Intake:
        """Each photo is fetched when it is sent, and never touches the disk."""
        subjects = self._read(Subjects, "/subjects").subjects
        owners, total = self._faces()
        # Its pages are in no fixed order, so they may overlap and leave faces out.
        for subject in subjects if len(owners) < total else ():
            owners |= self._faces(subject=subject)[0]

        people = {clean(name): Enrollee(clean(name)) for name in (*subjects, *owners.values())}
        for image_id, subject in sorted(owners.items()):
            entry = Entry(f"image {words.plain(image_id)}", download=partial(self._photo, image_id))
            people[clean(subject)].entries.append(entry)
        intake = Intake([person for person in people.values() if person.entries])
        intake.skipped = [
            Remark(identity=name, sample=words.plain(name), reason="no_photos", detail=NO_PHOTOS)
            for name, person in people.items()
            if not person.entries
        ]
        if (missed := total - len(owners)) > 0:
            unlisted = words.count(missed, "photo")
            intake.notes.append(f"CompreFace counts {unlisted} that it did not list. Import again.")
        return intake

    def _faces(self, **only: str) -> tuple[dict[str, str], int]:
        """Subjects by image id, and how many there should be."""
        owners: dict[str, str] = {}
        for number in count():
            page = self._read(StoredFaces, "/faces", page=number, size=PAGE, **only)
            owners |= {face.image_id: face.subject for face in page.faces}
            if not page.faces or number + 1 >= page.total_pages:
                break
        return owners, page.total_elements

    def _photo(self, image_id: str) -> bytes:
        status, body = self._get(f"/faces/{quote(image_id, safe='')}/img", {})
        if status not in (200, 404):
            raise BadInput("unreadable", f"CompreFace answered {status} for this photo.")
        if status == 404 or not body:
            raise BadInput("photo_not_kept", NOT_KEPT)
        return body

    def _read(self, model: type[M], path: str, **params: str | int) -> M:
        status, body = self._get(path, params)
        with suppress(ValidationError):
            return model.model_validate_json(body)
        raise SetupError(
            "not_compreface",
            f"{self.url} did not answer GET {PREFIX}{path} as CompreFace does (status {status}). "
            "Give the address of CompreFace's own pages, such as http://HOST:8000.",
        )

    def _get(self, path: str, params: dict[str, str | int]) -> tuple[int, bytes]:
        """Raises for whatever the next request would meet too."""
        body = bytearray()
        try:
            with self._http.stream("GET", f"{self.url}{PREFIX}{path}", params=params) as response:
                for chunk in response.iter_bytes():
                    body += chunk
                    if len(body) > LARGEST_REPLY:
                        detail = f"CompreFace sent more than {LARGEST_REPLY:,} bytes at once."
                        raise TooLarge("body_too_large", detail)
        except httpx.RequestError as error:
            # The text of any other error may quote what was received.
            cause = error if isinstance(error, httpx.ConnectError) else type(error).__name__
            detail = f"No answer from CompreFace at {self.url} ({cause}). Check that it is running."
            raise Unavailable("compreface_unreachable", detail) from None
        self._check(response, body)
        return response.status_code, bytes(body)

    def _check(self, response: httpx.Response, body: bytearray) -> None:
        answered = f"CompreFace at {self.url} answered {response.status_code}"
        if response.is_redirect:
            advice = "a redirect, which would take the key elsewhere. Give its final address."
            raise SetupError("compreface_redirects", f"{answered}, {advice}")
        if response.is_server_error or response.status_code == 429:
            raise Unavailable("compreface_failed", f"{answered}. It may be starting, or busy.")
        if response.status_code in (401, 403) or (response.is_error and _code(body) in KEY_CODES):
            advice = f"Set {KEY_VARIABLE} to the key of its recognition service."
            raise SetupError("compreface_key", f"{answered}, and refused the key. {advice}")


def is_address(source: str) -> bool:
    return source.lower().startswith(("http://", "https://"))


@contextmanager
def open_compreface(address: str) -> Iterator[CompreFace]:
    url, key = _url(address), os.environ.get(KEY_VARIABLE, "").strip()
    if not fits_a_header(key):
        advice = f"Set {KEY_VARIABLE} to the key of CompreFace's recognition service."
        raise SetupError("compreface_key", advice)
    with httpx.Client(headers={"x-api-key": key}, timeout=TIMEOUT, follow_redirects=False) as http:
        yield CompreFace(url, http)


def _url(address: str) -> str:
    if url := bare_url(address):
        return url.removesuffix(PREFIX)
    raise BadInput("bad_url", "CompreFace's address should look like http://HOST:8000.")


def _code(body: bytearray) -> int | None:
    with suppress(ValidationError):
        return _Failure.model_validate_json(body).code
    return None
