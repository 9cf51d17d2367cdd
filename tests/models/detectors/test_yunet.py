import cv2
import numpy as np
import pytest
from PIL.ImageFilter import GaussianBlur

from models.detectors.yunet import DOUBTFUL, FILE, SURE, YuNet
from models.geometry import box_between, corners
from tests.shared import shared_data
from tests.workers.builders import photo, scene

MODELS = shared_data("models")


@pytest.mark.parametrize("size", [(640, 480), (701, 333), (150, 410)])
@pytest.mark.parametrize("doubtful", [False, True])
def test_it_finds_what_opencv_finds(size, doubtful):
    # Faces for each of the three grids, one cut by the edge, and small ones, ever more blurred.
    placed = [(photo(1, zoom=2.5), 300, 40), (photo(2), 20, 10)]
    placed += [(photo(4), size[0] - 70, size[1] - 100)]
    blurred = [photo(3, zoom=0.4).filter(GaussianBlur(2.5 + n / 8)) for n in range(12)]
    placed += [(face, 45 * (n % 3), 125 + 47 * (n // 3)) for n, face in enumerate(blurred)]
    image = (np.asarray(scene(size, *placed)) * [1, 0.8, 0.7]).astype(np.uint8)
    opencv = cv2.FaceDetectorYN.create(str(MODELS / FILE), "", size, DOUBTFUL)
    _, rows = opencv.detect(image[..., ::-1].copy())
    assert 2 <= (rows[:, 14] >= SURE).sum() < len(rows)
    rows = rows if doubtful else rows[rows[:, 14] >= SURE]

    faces = YuNet(MODELS).detect(image, doubtful)
    np.testing.assert_allclose([face.score for face in faces], rows[:, 14], atol=1e-4)
    np.testing.assert_allclose([f.landmarks.ravel() for f in faces], rows[:, 4:14], atol=0.01)
    boxes = [corners(box_between(*row[:2], *row[:2] + row[2:4])) for row in rows]
    assert [corners(face.box) for face in faces] == boxes
