import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import fewer
from fewer.colors.result import SPACES
from fewer.colors.spaces import space_for
from fewer.colors.words import to_words

# libimagequant's squared error a pixel at its default setting, as a geometric mean over the six photographs.
PEER_ERROR = {5: 411.7, 16: 102.8, 64: 26.21, 256: 7.821}


def over(background, rgba):
    opacity = rgba[..., 3:] / 255
    return rgba[..., :3] * opacity + background * (1 - opacity)


def squared_distances(pixels, palette):
    return np.square(pixels[:, :, None, :].astype(np.int32) - palette).sum(axis=3)


@pytest.mark.parametrize("count", [1, 5, 9, 64, 256])
def test_each_pixel_takes_its_nearest_colour(photo, count):
    result = fewer.quantize(photo, count, space="rgb")
    distances = squared_distances(photo, result.palette)
    assert result.palette.shape == (count, 3)
    assert result.palette.dtype == result.indices.dtype == np.uint8
    assert np.array_equal(
        np.take_along_axis(distances, result.indices[..., None], 2)[..., 0], distances.min(2)
    )
    assert result.psnr == pytest.approx(10 * np.log10(3 * 255**2 / distances.min(2).mean()))
    assert np.array_equal(result.counts, np.bincount(result.indices.ravel()))
    assert np.all(np.diff(result.counts) <= 0)


@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 256), st.integers(1, 255), st.integers(0, 99))
def test_any_shape_maps_onto_any_palette(height, width, count, spread, seed):
    random = np.random.default_rng(seed)
    pixels = random.integers(0, spread + 1, (height, width, 3), np.uint8)
    palette = random.integers(0, 256, (count, 3), np.uint8)
    result = fewer.quantize(pixels, palette=palette, space="rgb")
    assert np.array_equal(result.palette, palette)
    assert 3 * result.mse == pytest.approx(squared_distances(pixels, palette).min(2).mean(), rel=1e-5)


def test_planted_colours_are_found():
    random = np.random.default_rng(1)
    planted = np.array([[30, 30, 30], [220, 40, 40], [40, 200, 60], [50, 60, 210], [225, 225, 200]])
    pixels = planted[random.choice(5, (200, 200), p=[0.6, 0.3, 0.06, 0.03, 0.01])]
    result = fewer.quantize(pixels + random.integers(-15, 16, pixels.shape), 5)
    assert np.abs(result.palette - planted).max() <= 1


@pytest.mark.parametrize("count", PEER_ERROR)
def test_photographs_lose_less_than_with_libimagequant(data, count):
    files = [file for file in (data / "photos").glob("*.png") if file.stem != "screenshot"]
    errors = [3 * fewer.quantize(file, count).mse for file in files]
    assert np.exp(np.log(errors).mean()) < PEER_ERROR[count]


@given(st.integers(1, 256), st.sampled_from([3, 4]), st.sampled_from(SPACES), st.sampled_from([0, 1]))
def test_few_colours_are_returned_exactly(count, channels, space, dither):
    random = np.random.default_rng(count)
    colors = random.integers(0, 8, (count, channels), np.uint8)  # alike, and all but invisible
    colors[1:, 3:] |= 1
    pixels = colors[random.integers(0, count, (37, 41))]
    result = fewer.quantize(pixels, count, space=space, dither=dither)
    assert np.array_equal(result.to_array(), pixels)
    assert result.psnr == np.inf


@pytest.mark.parametrize("dither", [0, 1])
@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("level", [0, 255, 250])
@pytest.mark.parametrize("count", [2, 16])
def test_a_flat_background_stays_exact(sticker, count, level, space, dither):
    logo = over(level, sticker).round().astype(np.uint8)
    result = fewer.quantize(logo, count, space=space, dither=dither)
    assert np.all(result.to_array()[sticker[..., 3] == 0] == level)


@pytest.mark.parametrize("dither", [0, 1])
@pytest.mark.parametrize("space", SPACES)
@pytest.mark.parametrize("count", [2, 5, 64])
def test_transparent_and_opaque_pixels_stay_so(sticker, count, space, dither):
    result = fewer.quantize(sticker, count, space=space, dither=dither)
    before, after = sticker[..., 3], result.to_array()[..., 3]
    assert np.count_nonzero(result.palette[:, 3] == 0) == 1
    assert np.all(after[before == 0] == 0)
    assert np.all(after[before == 255] == 255)
    errors = [over(level, sticker) - over(level, result.to_array()) for level in (0, 255)]
    assert result.mse == pytest.approx(np.mean(np.square(errors)), rel=1e-4)


@given(st.integers(2, 40), st.integers(1, 30), st.sampled_from(SPACES), st.sampled_from([0, 0.5]))
def test_the_promises_hold_for_noise(count, side, space, dither):
    random = np.random.default_rng([count, side])
    pixels = random.integers(0, 256, (side, 11, 4), np.uint8)
    pixels[..., 3] = random.choice([0, 1, 128, 254, 255], (side, 11), p=random.dirichlet([0.5] * 5))
    result = fewer.quantize(pixels, count, space=space, dither=dither)
    ends = np.isin(pixels[..., 3], [0, 255])
    assert result.n_colors <= count
    assert np.array_equal(result.to_array()[ends, 3], pixels[ends, 3])


def test_a_soft_shadow_keeps_its_slope(sticker):
    assert np.abs(fewer.quantize(sticker).to_array()[..., 3].astype(int) - sticker[..., 3]).mean() < 2


def test_one_opaque_pixel_that_no_sample_meets_stays_opaque():
    pixels = np.random.default_rng(0).integers(1, 200, (900, 900, 4), np.uint8)
    pixels[400, 400, 3] = 255
    assert fewer.quantize(pixels, 8).to_array()[400, 400, 3] == 255


@pytest.mark.parametrize("channels", [3, 4])
def test_the_rare_shades_of_a_flat_image_are_all_counted(channels):
    """Two hundred far-flung pixels, among millions in stripes of four colours that each vary by a level."""
    random = np.random.default_rng(0)
    stripes = np.repeat([20, 90, 160, 230], 300)[:, None] + np.arange(1403) // 701
    pixels = np.dstack([stripes] * 3 + [np.full_like(stripes, 255)] * (channels - 3)).astype(np.uint8)
    specks = random.choice(1200, 200, replace=False), random.integers(1403, size=200), slice(3)
    pixels[specks] = random.integers(0, 256, (200, 3))
    result = fewer.quantize(pixels, 205, space="rgb")
    errors = np.square(result.to_array()[..., :3].astype(int) - pixels[..., :3])
    assert errors.max() <= 20**2
    assert result.mse == pytest.approx(errors.mean())
    assert np.array_equal(result.counts, np.bincount(result.indices.ravel()))


def test_a_flat_image_with_too_many_colours_to_count_is_sampled():
    pixels = np.full((1500, 1000, 3), 255, np.uint8)
    pixels[::25] = np.random.default_rng(0).integers(0, 256, (60, 1000, 3))
    result = fewer.quantize(pixels, 64)
    assert result.n_colors == 64
    assert result.mse == pytest.approx(np.square(result.to_array() - pixels.astype(np.float32)).mean(), 1e-4)


def test_a_small_bright_detail_keeps_its_colour(photo):
    dusk = np.array(Image.fromarray(photo // 3).resize((2000, 1500)))
    dusk[700:708, 900:908] = 255, 240, 20
    assert np.abs(fewer.quantize(dusk, 64).to_array()[704, 904] - np.array([255, 240, 20])).max() <= 2


@pytest.mark.parametrize("space", SPACES)
def test_grey_stays_grey(photo, space):
    for count in (2, 7, 100):
        assert not np.ptp(fewer.quantize(photo[..., 0], count, space=space).palette, axis=1).any()


def test_oklab_agrees_with_its_published_values():
    colors = np.array([[255, 0, 0], [0, 255, 0], [0, 0, 255], [255, 255, 255], [0, 0, 0]], np.uint8)
    published = [[0.62796, 0.22486, 0.12585], [0.86644, -0.23389, 0.1795], [0.45201, -0.03246, -0.31153]]
    points = space_for("oklab", 5).points(to_words(colors))[:, :3]
    assert np.allclose(
        (points - points[4]) / (points[3, 0] - points[4, 0]), [*published, [1, 0, 0], [0] * 3], atol=1e-4
    )


@pytest.mark.parametrize("name", SPACES)
def test_a_colour_survives_the_trip_through_a_space(name):
    colors = np.random.default_rng(0).integers(0, 256, (5000, 4), np.uint8)
    colors[:, 3] |= 16
    space, words = space_for(name, 256), to_words(colors)
    assert np.array_equal(space.words(space.points(words).astype(float)), words)


def floyd_steinberg(grey, strength):
    """To black and white, one pixel at a time."""
    values = np.pad(grey.astype(float), 1)
    for y, x in np.ndindex(grey.shape):
        wanted = values[y + 1, x + 1]
        values[y + 1, x + 1] = 255 * (wanted > 127.5)
        error = strength * (wanted - values[y + 1, x + 1]) / 16
        values[y + 1, x + 2] += 7 * error
        values[y + 2, x : x + 3] += error * np.array([3, 5, 1])
    return values[1:-1, 1:-1]


@pytest.mark.parametrize(("shape", "strength"), [((70, 9), 1), ((70, 9), 0.5), ((2, 150), 1), ((99, 1), 1)])
def test_dithering_is_floyd_and_steinbergs(shape, strength):
    grey = np.random.default_rng(0).integers(1, 255, shape, np.uint8)
    result = fewer.quantize(grey, palette="black white", dither=strength)
    assert np.array_equal(result.to_array()[..., 0], floyd_steinberg(grey, strength))


def test_dithering_leaves_no_seam_between_bands():
    dots = fewer.quantize(np.full((500, 400), 24, np.uint8), palette="black white", dither=1).to_array()
    assert np.abs(dots[20:].reshape(-1, 4 * 400 * 3).mean(axis=1) - 24).max() < 8


def test_error_that_cannot_be_paid_does_not_streak():
    pixels = np.full((64, 200), 101, np.uint8)
    pixels[:, :100] = 255
    palette = np.repeat(np.arange(60, 141, 10)[:, None], 3, axis=1)
    assert fewer.quantize(pixels, palette=palette, dither=1).to_array()[:, 104:].max() <= 110


@pytest.mark.parametrize("dither", [0, 0.7])
def test_the_result_repeats_on_any_thread_count(photo, dither):
    large, results = np.tile(photo, (4, 4, 1)), []
    for count in (1, 2, 7):
        with fewer.threads(count):
            results.append(fewer.quantize(large, 200, dither=dither))
    assert len({(result.palette.tobytes(), result.indices.tobytes(), result.mse) for result in results}) == 1


def test_random_state_may_be_a_number_or_a_generator(photo):
    large = np.tile(photo, (3, 3, 1))  # more pixels than are sampled
    states = 1, 1, np.random.default_rng(0), np.random.default_rng(0), np.random.RandomState(0), 2
    palettes = [fewer.quantize(large, 32, random_state=state).palette.tobytes() for state in states]
    assert palettes[0] == palettes[1]
    assert palettes[2] == palettes[3]
    assert len(set(palettes)) == 4


def test_any_layout_of_an_array_gives_the_same_and_is_left_alone(photo):
    expected = fewer.quantize(photo, 9).to_array()
    for array in (photo.copy(), np.asfortranarray(photo), photo.repeat(2, axis=1)[:, ::2]):
        assert np.array_equal(fewer.quantize(array, 9).to_array(), expected)
        assert array.flags.writeable
        assert np.array_equal(array, photo)


def test_a_quality_target_takes_the_fewest_colours(photo, sticker):
    result = fewer.quantize(photo, psnr=28)
    assert fewer.quantize(photo, result.n_colors - 1).psnr < 28 <= result.psnr
    assert fewer.quantize(photo, psnr=1).n_colors == 1
    assert fewer.quantize(sticker, psnr=1).n_colors == 2
    with pytest.warns(UserWarning, match="short of 60"):
        assert fewer.quantize(photo, 8, psnr=60).n_colors == 8


@pytest.mark.parametrize("count", [4, 5, 40])
def test_kept_colours_are_in_the_palette(photo, count):
    result = fewer.quantize(photo, count, keep=["white", "#fffffe", (255, 0, 255), "rgb(9, 9, 9)"])
    assert {"#ffffff", "#fffffe", "#ff00ff", "#090909"} <= set(result.hex)
    assert result.n_colors == count


def test_an_opaque_palette_gives_a_soft_edge_no_halo(sticker):
    red = sticker.copy()
    red[..., :3] = 255, 0, 0
    result = fewer.quantize(red, palette="#c04040, red")
    assert result.hex == ["#c04040", "#ff0000", "#00000000"]
    assert np.array_equal(result.indices, np.where(red[..., 3] >= 128, 1, 2))


def test_a_shared_palette_serves_like_one_for_all_the_pixels(photo):
    parts = [photo[:50], photo[50:60], photo[60:]]
    palette = fewer.shared_palette(iter(parts), 32)
    assert palette.shape == (32, 3)
    assert fewer.quantize(photo, palette=palette).mse < 1.03 * fewer.quantize(photo, 32).mse


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_colors": 0}, "from 1 to 256"),
        ({"n_colors": 257}, "from 1 to 256"),
        ({"n_colors": 2.5}, "whole number"),
        ({"n_colors": 1}, "Transparent pixels"),
        ({"dither": float("nan")}, "from 0 to 1"),
        ({"space": "hsv"}, "oklab"),
        ({"psnr": -1}, "decibels"),
        ({"random_state": -1}, "random_state"),
        ({"keep": "blurple"}, "'blurple' is not a colour"),
        ({"keep": [(0, 0, 256)]}, "not a colour"),
        ({"n_colors": 2, "keep": "red green blue"}, "3 colours cannot be kept"),
        ({"palette": []}, "0 colours"),
        ({"palette": "red", "psnr": 30}, "as it is"),
    ],
)
def test_bad_options_are_named(sticker, options, message):
    with pytest.raises(fewer.InputError, match=message):
        fewer.quantize(sticker, **options)
