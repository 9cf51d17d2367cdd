"""Use an installed dprime as a newcomer would: serve, enrol, then identify photos and clips.

Run it with the Python that has the wheel and its `demo` extra. Without torch, the people in a clip
are followed by their faces.
"""

import json
import os
import platform
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import PIL.Image

import app
from app.bench.throwaway import throwaway_server
from app.evaluation.orl import orl_photo

MEMBERS, STRANGER = (1, 2, 3), 31


def write_clip(path, photo):
    """Two seconds of a face that drifts across the picture."""
    face = PIL.Image.open(photo).resize((184, 224))
    with av.open(path, "w") as container:
        stream = container.add_stream("mpeg4", 10, width=480, height=360, bit_rate=2_000_000)
        for step in range(20):
            picture = PIL.Image.new("RGB", (480, 360), (70, 70, 70))
            picture.paste(face, (60 + 6 * step, 60))
            container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())
    return path


def main():
    assert Path(app.__file__).is_relative_to(sys.prefix), f"{app.__file__} is not the wheel's"
    with throwaway_server() as server, TemporaryDirectory() as folder:

        def dprime(*arguments):
            command = [Path(sys.executable).with_name("dprime"), *arguments]
            environment = os.environ | {"DPRIME_URL": server.url, "DPRIME_KEY": server.key}
            done = subprocess.run(command, env=environment, cwd=folder, stdout=subprocess.PIPE)
            assert done.returncode == 0, done.stdout.decode()
            return done.stdout.decode().strip()

        def check(file, decision, identity):
            [reply] = json.loads(dprime("identify", file, "--json"))
            found = [(result["decision"], result["identity"]) for result in reply["results"]]
            assert found == [(decision, identity)], reply
            print(f"{file.name}: {decision} {identity or ''}")

        print(f"{dprime('--version')}, Python {platform.python_version()}, PyAV {av.__version__}")
        for person in MEMBERS:
            dprime("enroll", f"orl-{person}", *(orl_photo(person, n) for n in range(1, 4)))
        for person, *expected in [(2, "accept", "orl-2"), (STRANGER, "reject", None)]:
            check(orl_photo(person, 6), *expected)
            check(write_clip(Path(folder, f"{person}.mp4"), orl_photo(person, 6)), *expected)

        dprime("enroll", "filmed", write_clip(Path(folder, "4.mp4"), orl_photo(4, 1)))
        check(orl_photo(4, 6), "accept", "filmed")


if __name__ == "__main__":
    main()
