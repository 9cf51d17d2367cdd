"""Masks, scarves, hands and sunglasses, drawn on a photo. No two are quite alike."""

import cv2
import numpy as np

from models.alignment import TEMPLATE, fit_similarity

BEARDED = (7, 11, 14, 16, 17, 25, 26, 28, 37)
"""ORL people with a beard or a moustache (model-labelled), which must not pass for a cover."""
ZOOM, MARGIN, SIDE = 3, 30, 540
"""Covers are drawn around the alignment template, on a larger sheet."""
Y, X = np.mgrid[:SIDE, :SIDE].astype(np.float32) / ZOOM - MARGIN


def covered(image, landmarks, style, rng):
    """`image` is an RGB array, and `style` one of `STYLES`."""
    forth = fit_similarity(landmarks, (TEMPLATE + MARGIN) * ZOOM)
    face = cv2.warpAffine(image, forth, (SIDE, SIDE), borderMode=cv2.BORDER_REPLICATE)
    skin = np.median(face[(abs(X - 56) < 24) & (abs(Y - 66) < 6)], axis=0)
    shape, paint = STYLES[style](rng, skin)
    # The cloth is round, creased and lit from one side.
    light = 1 - 0.3 * ((X - 56) / 45) ** 2 + rng.uniform(-0.15, 0.15) * (X - 56) / 45
    light = light * (1 + 0.05 * _noise(rng, 12) + 0.02 * _noise(rng, 150))
    sheet = np.dstack([paint * light[..., None], shape]).astype(np.float32)
    sheet = cv2.GaussianBlur(sheet, (0, 0), max(0.6 * np.hypot(*forth[0, :2]), 1))
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    sheet = cv2.warpAffine(sheet, forth, image.shape[1::-1], flags=flags)
    paint, opacity = sheet[..., :3], sheet[..., 3:]
    if np.ptp(image, axis=2).max() == 0:
        paint = paint.mean(axis=2, keepdims=True)
    return np.clip(image * (1 - opacity) + paint * opacity, 0, 255).astype(np.uint8)


def _noise(rng, cells):
    values = rng.normal(size=(cells, cells)).astype(np.float32)
    return cv2.resize(values, (SIDE, SIDE), interpolation=cv2.INTER_CUBIC)


def _polygon(*points):
    corners = ((np.array(points) + MARGIN) * ZOOM).astype(np.int32)
    return cv2.fillPoly(np.zeros((SIDE, SIDE), np.float32), [corners], 1)


def _oval(x, y, across, down, power=2):
    return abs((X - x) / across) ** power + abs((Y - y) / down) ** power < 1


def _mask(rng):
    top, side = rng.uniform(57, 64), rng.uniform(66, 73)
    upper = [(15, side), (36, (top + side) / 2 + 1), (56, top), (76, (top + side) / 2 + 1)]
    return _polygon(*upper, (97, side), (93, 97), (78, 116), (56, 122), (34, 116), (19, 97))


def _any_colour(rng):
    return rng.uniform(0.3, 1, 3) * rng.choice([30, 90, 170, 250])


def _surgical(rng, skin):
    colour = np.array([(150, 195, 225), (232, 234, 238), (150, 205, 190)][rng.integers(3)])
    pleats = (Y + 0.004 * (X - 56) ** 2 + rng.uniform(0, 12)) % 12 / 12
    return _mask(rng), colour * (rng.uniform(0.75, 1) * (1 - 0.18 * pleats))[..., None]


def _cloth(rng, skin):
    return _mask(rng), _any_colour(rng) * np.ones((SIDE, SIDE, 1))


def _skin_coloured(rng, skin):
    return _mask(rng), skin * rng.uniform(0.9, 1.1, 3) * np.ones((SIDE, SIDE, 1))


def _patterned(rng, skin):
    step = rng.uniform(1, 3)
    pattern = np.sin(X / step) * np.sin(Y / step) if rng.random() < 0.5 else _noise(rng, 40)
    return _mask(rng), np.where(pattern[..., None] > 0.2, _any_colour(rng), _any_colour(rng))


def _scarf(rng, skin):
    top = rng.uniform(61, 67)
    shape = _polygon((6, top + 6), (56, top), (106, top + 3), (116, 145), (-4, 145))
    folds = 0.8 + 0.2 * np.sin((Y + rng.uniform(-0.3, 0.3) * X) / 2.5 + _noise(rng, 6))
    return shape, _any_colour(rng) * (folds * (1 + 0.1 * np.sin(2 * X)))[..., None]


def _hand(rng, skin):
    down = Y - rng.uniform(64, 70) - rng.uniform(-0.2, 0.2) * (X - 56)
    finger = abs(np.sin(np.pi * down / 12))
    shape = (down > 0) & (down < 48) & (26 - 7 * finger < X) & (X < 125)
    return shape, skin * rng.uniform(0.9, 1.1) * (0.6 + 0.45 * finger**0.4)[..., None]


def _sunglasses(rng, skin):
    across, down = rng.uniform(14, 17), rng.uniform(10, 13)
    lenses = _oval(37, 53, across, down, 3) | _oval(75, 53, across, down, 3)
    frame = (abs(Y - 47) < 1.5) & (abs(X - 56) < 42)
    return lenses | frame, rng.uniform(0.7, 1, 3) * rng.uniform(10, 45) * np.ones((SIDE, SIDE, 1))


STYLES = {
    "surgical": _surgical,
    "cloth": _cloth,
    "skin-coloured": _skin_coloured,
    "patterned": _patterned,
    "scarf": _scarf,
    "hand": _hand,
    "sunglasses": _sunglasses,
}
