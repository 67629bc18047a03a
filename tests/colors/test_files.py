import io
import struct
import zlib

import numpy as np
import pytest
from PIL import Image, ImageCms, ImageOps

import fewer
from fewer.io import image_reader
from fewer.io.image_reader import read_image
from fewer.io.palettes import as_colors, palette_text


def saved(image, format, **options):
    file = io.BytesIO()
    (Image.fromarray(image) if isinstance(image, np.ndarray) else image).save(file, format, **options)
    return file.getvalue()


def visible(rgba):
    return rgba * (rgba[..., 3:] > 0)


def png(width, height, depth, color_type, *chunks):
    header = b"IHDR" + struct.pack(">IIBBBBB", width, height, depth, color_type, 0, 0, 0)
    framed = [struct.pack(">I", len(c) - 4) + c + struct.pack(">I", zlib.crc32(c)) for c in (header, *chunks)]
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def srgb_profile():
    return ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def profile(kind, space, connection, tag, body):
    """An ICC profile of version 2 with one tag."""
    d50 = struct.pack(">3I", 0xF6D6, 0x10000, 0xD32D)
    header = struct.pack(
        ">I4xI4s4s4s12x4s28x12s48x", 144 + len(body), 0x02100000, kind, space, connection, b"acsp", d50
    )
    return header + struct.pack(">I4sII", 1, tag, 144, len(body)) + body


def srgb_level(light):
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def test_pngsuite(data):
    expected = np.load(data / "pngsuite" / "expected_rgba.npz")
    files = list((data / "pngsuite").glob("*.png"))
    assert set(expected) <= {file.stem for file in files}
    for file in files:
        pixels = np.asarray(Image.fromarray(fewer.quantize(file).original).convert("RGBA"), int)
        if file.stem in expected:
            assert np.abs(visible(pixels) - visible(expected[file.stem])).max() <= 1, file.name


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM"])
def test_16_bit_grey_is_scaled_not_clipped(format):
    levels = np.arange(256, dtype=np.uint16)[None]
    assert np.array_equal(fewer.quantize(saved(levels * 257, format)).to_array()[..., 0], levels)


@pytest.mark.parametrize(
    ("depth", "color_type", "key", "row"),
    [(4, 0, "0005", "5a"), (16, 0, "1234", "1234 1235"), (16, 2, "1200" * 3, "1200" * 3 + "0012" * 3)],
)
def test_a_transparent_colour_is_matched_at_the_files_depth(depth, color_type, key, row):
    chunks = b"tRNS" + bytes.fromhex(key), b"IDAT" + zlib.compress(bytes.fromhex("00" + row)), b"IEND"
    assert read_image(png(2, 1, depth, color_type, *chunks))[0, :, 3].tolist() == [0, 255]


@pytest.mark.parametrize("format", ["PNG", "BMP", "TIFF", "WEBP", "PPM"])
def test_lossless_formats_are_read_exactly_in_strips(photo, format, monkeypatch):
    monkeypatch.setattr(image_reader, "STRIP_PIXELS", 5000)
    assert np.array_equal(read_image(saved(photo, format, lossless=True)), photo)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_exif_rotation_is_applied_once(photo, format, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    contents = saved(photo[:20, :30], format, exif=exif.tobytes())
    assert np.array_equal(read_image(contents), ImageOps.exif_transpose(Image.open(io.BytesIO(contents))))
    assert read_image(contents).shape[:2] == ((30, 20) if orientation > 4 else (20, 30))


def test_a_cmyk_jpeg_is_not_inverted():
    contents = saved(Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG", quality=100)
    assert np.abs(read_image(contents) - np.array([255, 0, 0])).max() <= 2


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P"])
def test_a_profile_is_converted_to_srgb(sticker, mode):
    # Exchanging the names of two primaries makes a profile whose effect is known.
    swapped = srgb_profile().replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")
    image = Image.fromarray(sticker).convert(mode)
    pixels = read_image(saved(image, "PNG", icc_profile=swapped)).astype(int)
    plain = read_image(saved(image, "PNG"))
    assert np.abs(pixels[..., :3] - plain[..., 2::-1]).max() <= 1
    assert np.array_equal(pixels[..., 3:], plain[..., 3:])


@pytest.mark.parametrize("mode", ["L", "LA", "I;16"])
def test_a_grey_profile_is_converted_to_srgb(mode):
    linear = profile(b"mntr", b"GRAY", b"XYZ ", b"kTRC", b"curv" + bytes(8))  # a curve of no points is a line
    levels = np.arange(256, dtype=np.uint8)[None]
    stored = {"L": levels, "LA": np.dstack([levels, levels[:, ::-1]]), "I;16": levels * np.uint16(257)}[mode]
    pixels = read_image(saved(stored, "PNG", icc_profile=linear))
    assert np.abs(pixels[..., :3] - srgb_level(levels / 255)[..., None]).max() <= 1.5
    assert mode != "LA" or np.array_equal(pixels[..., 3], levels[:, ::-1])


@pytest.mark.parametrize("format", ["TIFF", "JPEG"])
def test_a_cmyk_profile_is_converted_to_srgb(format):
    # A press with four grey inks, each of which takes its own amount from L*.
    darkening = np.array([10, 20, 30, 40])
    lightness = 100 - np.indices([2] * 4).reshape(4, -1).T @ darkening
    corners = np.column_stack([lightness * 2.55, np.full((16, 2), 128)]).round().astype(np.uint8)
    matrix, ramp = (np.eye(3) * 2**16).astype(">i4").tobytes(), bytes(range(256))
    table = b"mft1" + bytes([0, 0, 0, 0, 4, 3, 2, 0]) + matrix + 4 * ramp + corners.tobytes() + 3 * ramp
    inks = np.vstack([np.zeros(4), 255 * np.eye(4)]).astype(np.uint8).repeat(8, axis=0)
    image, press = (
        Image.frombytes("CMYK", (40, 1), inks.tobytes()),
        profile(b"prtr", b"CMYK", b"Lab ", b"A2B0", table),
    )
    pixels = read_image(saved(image, format, icc_profile=press))
    expected = srgb_level(((116 - np.append(0, darkening)) / 116) ** 3)
    assert np.abs(pixels[0, 4::8] - expected[:, None]).max() <= 3


def test_an_srgb_profile_changes_nothing_and_a_damaged_one_is_named(photo):
    assert np.array_equal(read_image(saved(photo, "PNG", icc_profile=srgb_profile())), photo)
    with pytest.warns(UserWarning, match="colour profile"):
        assert np.array_equal(read_image(saved(photo, "PNG", icc_profile=b"nonsense")), photo)


@pytest.mark.parametrize("format", ["GIF", "PNG", "WEBP", "TIFF"])
def test_several_frames_are_refused_by_name(photo, format, tmp_path):
    path = tmp_path / "moving"
    path.write_bytes(saved(photo[:9], format, save_all=True, append_images=[Image.fromarray(photo[-9:])]))
    with pytest.raises(fewer.InputError, match="moving (is an animation|has several pages)"):
        fewer.quantize(path)


def test_a_cameras_preview_is_no_animation(photo):
    contents = saved(photo, "MPO", save_all=True, append_images=[Image.fromarray(photo[:9])])
    assert read_image(contents).shape == photo.shape


@pytest.mark.parametrize("side", [16_000, 100_000])
def test_too_many_pixels_are_refused_from_the_header(side):
    with pytest.raises(fewer.InputError, match="many pixels|250,000,000"):
        read_image(png(side, side, 8, 2, b"IDAT"))


@pytest.mark.parametrize("format", ["PNG", "JPEG", "GIF", "BMP", "WEBP"])
@pytest.mark.parametrize("share", [0, 0.001, 0.5])
def test_a_file_cut_short_is_refused(photo, format, share):
    contents = saved(photo, format)
    with pytest.raises(fewer.InputError, match="damaged"):
        read_image(contents[: int(share * len(contents))])


def test_arrays_and_images_of_any_depth_agree(photo):
    for array in (photo / 255, photo.astype(np.uint16) * 257, photo.astype(int), Image.fromarray(photo)):
        assert np.array_equal(read_image(array), photo)
    grey = Image.fromarray(photo[..., 0])
    for mode in ("L", "LA", "I", "P"):
        assert np.array_equal(read_image(grey.convert(mode))[..., :3], photo[..., [0, 0, 0]])
    assert np.array_equal(read_image(photo[..., :2]), photo[..., [0, 0, 0, 1]])


@pytest.mark.parametrize(
    "array", [np.zeros(5), np.zeros((3, 9, 9)), np.zeros((0, 4)), [[2.0]], [[np.nan]], [[-1]], [["a"]], None]
)
def test_what_is_no_image_is_refused(array):
    with pytest.raises(fewer.InputError):
        read_image(array)


@pytest.mark.parametrize(("count", "depth"), [(1, 1), (2, 1), (3, 2), (5, 4), (16, 4), (17, 8)])
def test_a_png_is_indexed_at_the_least_depth(photo, count, depth):
    assert tuple(fewer.quantize(photo, count).to_bytes()[24:26]) == (depth, 3)


@pytest.mark.parametrize("extension", [".png", ".GIF", ".webp"])
@pytest.mark.parametrize("count", [2, 4, 11, 30, 256])
def test_a_saved_file_holds_every_pixel(photo, sticker, tmp_path, extension, count):
    cutout = np.dstack([photo, (sticker[..., 3] > 0) * np.uint8(255)])
    for pixels in (photo, cutout) if extension == ".GIF" else (photo, cutout, sticker):
        result = fewer.quantize(pixels, count)
        result.save(tmp_path / f"out{extension}")
        expected = np.asarray(Image.fromarray(result.to_array()).convert("RGBA"))
        with Image.open(tmp_path / f"out{extension}") as image:
            assert np.array_equal(visible(np.asarray(image.convert("RGBA"))), visible(expected))
        assert np.array_equal(result.to_image().convert("RGBA"), expected)


@pytest.mark.parametrize(("name", "message"), [("a.jpg", "not as .jpg"), ("a.gif", "partly transparent")])
def test_a_format_that_would_lose_more_is_refused(sticker, tmp_path, name, message):
    with pytest.raises(fewer.InputError, match=message):
        fewer.quantize(sticker).save(tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["p.json", "p.css", "p.gpl"])
def test_a_palette_file_reads_back(sticker, tmp_path, name):
    result, path = fewer.quantize(sticker, 12), tmp_path / name
    path.write_text("\ufeff" + palette_text(result.palette, result.shares, path), "utf-8", newline="\r\n")
    assert np.array_equal(fewer.quantize(sticker, palette=path).to_array(), result.to_array())


def test_colours_as_people_write_them(tmp_path):
    expected = [[255, 136, 0, 255]] * 4
    assert as_colors("#f80, FF8800;rgb(255, 136, 0) #ff8800ff").tolist() == expected
    (tmp_path / "named.json").write_text('{"red": "#f80"}')
    Image.new("RGB", (4, 4), "#f80").save(tmp_path / "swatch.png")
    for name in ("named.json", "swatch.png"):
        assert as_colors(str(tmp_path / name)).tolist() == expected[:1]
