import numpy as np
import pytest
from PIL import Image

from dendrogate import InputError
from dendrogate.models import retina


def test_a_users_images_are_seen_alike_whatever_their_depth_and_brightness(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 200, (80, 90))
    Image.fromarray(pixels.astype(np.uint8)).convert("RGBA").save(tmp_path / "a.PNG")
    Image.fromarray((100 * pixels + 9000).astype(np.uint16)).save(tmp_path / "b.tif")
    (tmp_path / "notes.txt").write_text("not an image")
    first, second = retina.load_scenes(tmp_path)
    assert first == pytest.approx(second, abs=1e-3)
    assert (first.mean(), first.std()) == pytest.approx((0, 1), abs=0.01)


def test_unusable_folders_are_refused(tmp_path):
    with pytest.raises(InputError, match="found 0 images"):
        retina.load_scenes(tmp_path)
    (tmp_path / "a.png").write_text("not an image")
    with pytest.raises(InputError, match=r"a\.png: this image cannot be read"):
        retina.load_scenes(tmp_path)
    Image.new("L", (100, 100)).save(tmp_path / "a.png")
    with pytest.raises(InputError, match="blank"):
        retina.load_scenes(tmp_path)


def test_lines_fire_at_their_rates_and_rest_in_the_blank():
    chances = retina.on_off(np.array([[1.25, -5.0, 0.0]]))
    spikes = retina.Fixation(10, 5).spikes("eye", chances, np.random.default_rng(0))
    assert spikes.counts("eye").tolist() == [5, 0, 0, 0, 10, 0]
    assert spikes.tick.max() == 9
