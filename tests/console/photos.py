"""Pictures made from the ORL faces, and a server that can read them."""

import io

from PIL import Image

from app.evaluation.orl import orl_photo
from tests.servers import Dprime, write_pool
from tests.service.site import ok

ORIENTATION = 0x0112


def face_server(folder, **settings):
    return Dprime(folder, write_pool(folder, face={"backbone": "dlib"}), **settings)


def emptied(server):
    for person in ok(server.client.get("/identities"))["items"]:
        ok(server.client.delete(f"/identities/{person['id']}"))
    return server


def encoded(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


def blank():
    return encoded(Image.new("RGB", (200, 200), "grey"))


def blended(person, other, share):
    return encoded(Image.blend(*(Image.open(orl_photo(n, 8)) for n in (person, other)), share))


def side_by_side(left, right, photo=9):
    """Two people, in a JPEG that is stored on its side as a phone's is."""
    scene = Image.new("L", (640, 360), 60)
    for x, person in ((60, left), (390, right)):
        scene.paste(Image.open(orl_photo(person, photo)).resize((184, 224)), (x, 70))
    exif = Image.Exif()
    exif[ORIENTATION] = 6
    return encoded(scene.transpose(Image.Transpose.ROTATE_90), "JPEG", exif=exif, quality=95)


def enrol(server, person, photos=(1, 2, 3), **fields):
    files = [("file", orl_photo(person, photo).read_bytes()) for photo in photos]
    data = {"identity": f"badge-{person}", **fields}
    return ok(server.client.post("/enroll", data=data, files=files))


def pass_camera_until_doubted(server, people):
    """Send each person fading into a stranger, until one is queued. Returns that result."""
    for person in people:
        for share in (0, 0.3, 0.4, 0.5, 0.6):
            files = {"file": blended(person, person + 20, share)}
            reply = ok(server.client.post("/identify", data={"camera": "door"}, files=files))
            if reply["results"][0]["admission"]["review_id"]:
                return reply["results"][0]
    raise AssertionError("no photo fell in the doubtful band")
