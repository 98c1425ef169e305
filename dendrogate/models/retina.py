"""A retina for BCM experiments: centre-surround cells in a round patch, as ON and OFF lines."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import ndimage

from dendrogate.errors import InputError, optional_module
from dendrogate.network import Spikes

Floats = NDArray[np.float64]

RADIUS = 5
_GRID = np.mgrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]
INSIDE = (_GRID**2).sum(axis=0) <= RADIUS**2 + 1
_ROW, _COLUMN = _GRID[:, INSIDE]
CELLS = int(INSIDE.sum())
LINES = 2 * CELLS
"""An eye's ON lines, then its OFF lines."""

_CENTRE_PX, _SURROUND_PX = 0.7, 2.1
_FULL_CONTRAST = 2.5
_SIDE_PX = range(64, 641)
_MOST_IMAGES = 200
_SUFFIXES = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")
_PHOTOGRAPHS = ("astronaut", "brick", "camera", "chelsea", "coffee", "grass", "rocket")


def load_scenes(folder: str | Path | None = None) -> list[Floats]:
    """The images in a folder, or scikit-image's photographs, as centre-surround cells see them.

    Each is made grey, shrunk to 640 pixels at most, and scaled to a standard deviation of 1.
    """
    skimage = optional_module("skimage", "images")
    if folder is None:
        return [_scene(name, getattr(skimage.data, name)()) for name in _PHOTOGRAPHS]
    paths = sorted(
        path
        for path in Path(folder).glob("*")
        if path.suffix.lower() in _SUFFIXES and not path.name.startswith(".")
    )
    if not 0 < len(paths) <= _MOST_IMAGES:
        raise InputError(
            f"{folder}: found {len(paths)} images; give a folder with 1 to {_MOST_IMAGES} PNG, "
            "JPEG, TIFF or BMP files"
        )
    return [_scene(path, _read(path)) for path in paths]


def noise_scene(rng: np.random.Generator) -> Floats:
    """What a closed eye sends: its receptors' white noise, through the same centre and surround."""
    return _scene("noise", rng.standard_normal((_SIDE_PX[-1],) * 2))


def _read(path: Path) -> NDArray:
    from PIL import Image

    try:
        with Image.open(path) as image:
            grey = image.convert("F")
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise InputError(f"{path}: this image cannot be read ({error}); move it away") from None
    grey.thumbnail((_SIDE_PX[-1], _SIDE_PX[-1]))
    return np.asarray(grey)


def _scene(name: object, image: NDArray) -> Floats:
    grey = image.mean(axis=2) if image.ndim == 3 else image.astype(float)
    if min(grey.shape) < _SIDE_PX[0] or not np.ptp(grey) > 0:
        raise InputError(f"{name}: the image is blank or under {_SIDE_PX[0]} pixels; move it away")
    seen = ndimage.gaussian_filter(grey, _CENTRE_PX) - ndimage.gaussian_filter(grey, _SURROUND_PX)
    return seen / seen.std()


def patches(
    scenes: list[Floats], rng: np.random.Generator, count: int, offsets_px: ArrayLike = (0,)
) -> Floats:
    """Views at random places and angles, as eyes x count x cells. Each eye is displaced by its
    offset, so two eyes see the same at 0 and have no cell in common from 11 pixels on."""
    offsets = np.asarray(offsets_px, float)[:, None, None]
    column, margin = _COLUMN + offsets - offsets.mean(), RADIUS + 2 + np.ptp(offsets) / 2
    views, chosen = np.empty((len(offsets), count, CELLS)), rng.integers(len(scenes), size=count)
    for number, scene in enumerate(scenes):
        size = (np.count_nonzero(chosen == number), 1)
        y, x = (rng.uniform(margin, side - margin, size) for side in scene.shape)
        angle = rng.uniform(0, 2 * np.pi, size)
        cos, sin = np.cos(angle), np.sin(angle)
        places = [y + _ROW * cos + column * sin, x - _ROW * sin + column * cos]
        views[:, chosen == number] = ndimage.map_coordinates(scene, places, order=1)
    return views


def gratings(angles_deg: ArrayLike, phases: int, period_px: float, contrast: float) -> Floats:
    """Sine gratings as angles x phases x cells; at 0 degrees the stripes lie flat."""
    angle = np.radians(np.asarray(angles_deg, float))[:, None, None]
    across = _ROW * np.cos(angle) + _COLUMN * np.sin(angle)
    return contrast * np.sin(2 * np.pi * (across / period_px + np.arange(phases)[:, None] / phases))


def on_off(views: Floats) -> Floats:
    """Each line's chance of a spike in a tick: ON cells carry the bright part, OFF the dark."""
    return np.clip(np.concatenate([views, -views], axis=-1) / _FULL_CONTRAST, 0, 1)


def field(weights: Floats) -> Floats:
    """One eye's weights (lines on the last axis) as pictures of ON less OFF, NaN outside."""
    picture = np.full((*weights.shape[:-1], *INSIDE.shape), np.nan)
    picture[..., INSIDE] = weights[..., :CELLS] - weights[..., CELLS:]
    return picture


@dataclass(frozen=True)
class Fixation:
    """A view lasts ``ticks``, and ``blank`` silent ticks follow it."""

    ticks: int
    blank: int = 0

    def spikes(self, group: str, chances: Floats, rng: np.random.Generator) -> Spikes:
        """Evenly spaced spikes, from a random start, at each view's rates (views x lines)."""
        lines = chances.shape[1]
        raster = np.zeros((len(chances), self.ticks + self.blank, lines), bool)
        charge, rate = rng.random(chances.shape, np.float32), chances.astype(np.float32)
        for tick in range(self.ticks):
            charge += rate
            raster[:, tick] = fired = charge >= 1
            charge -= fired
        tick, line = np.divmod(np.flatnonzero(raster), lines)
        return Spikes({group: lines}, tick, line.astype(np.int32))
