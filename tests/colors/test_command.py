import io
import json
from pathlib import Path

import numpy as np
import pytest
from click.testing import CliRunner
from PIL import Image

import fewer
from fewer.cli.main import main


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch, photo):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)  # the command changes it
    Path("in").mkdir()
    Image.fromarray(photo).save("in/a.png")
    Image.fromarray(255 - photo).save("in/b.JPG")


def run(line, status=0, **options):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False, **options)
    assert result.exit_code == status, result.output
    return result


def names(folder):
    return sorted(path.name for path in Path(folder).iterdir())


def pixels(file):
    return np.asarray(Image.open(file).convert("RGB"))


def test_one_image_goes_beside_its_original(photo):
    expected, shown = fewer.quantize(photo, 5), run("colors in/a.png -k 5").stdout
    assert np.array_equal(pixels("in/a-fewer.png"), expected.to_array())
    assert all(text in shown for text in [*expected.hex, f"PSNR {expected.psnr:.1f} dB", "smaller"])
    assert "\x1b" not in shown
    assert "\x1b[48;2;" in run("colors in/a.png -k 5 --force", color=True).stdout


def test_json_and_a_palette_file():
    (facts,) = json.loads(run("colors in/a.png -k 4 -o out.gif --json --palette-out p.json").stdout)
    assert (facts["bytes_in"], facts["bytes_out"]) == tuple(
        Path(n).stat().st_size for n in ("in/a.png", "out.gif")
    )
    assert sorted(facts["palette"]) == np.unique(pixels("out.gif").reshape(-1, 3), axis=0).tolist()
    assert [entry["share"] for entry in json.loads(Path("p.json").read_text())] == facts["shares"]
    (again,) = json.loads(run("colors out.gif --palette p.json --json").stdout)
    assert again["psnr"] is None


def test_nothing_is_replaced_without_force():
    before = Path("in/a.png").read_bytes()
    assert "--force" in run("colors in/a.png -o in/a.png", 1).stderr
    assert "two files" in run("colors in/a.png --report in/a.png --force", 1).stderr
    assert Path("in/a.png").read_bytes() == before
    run("colors in/a.png -o in/a.png --force")
    assert Image.open("in/a.png").mode == "P"


def test_a_second_run_on_a_folder_passes_over_the_first_runs_results():
    Path("in/._a.png").write_text("a Mac's note")
    run("colors in")
    run("colors in --force")
    assert names("in") == ["._a.png", "a-fewer.png", "a.png", "b-fewer.png", "b.JPG"]


@pytest.mark.parametrize("option", ["", "--shared"])
def test_bad_files_are_named_and_the_rest_are_done(option):
    Path("in/\x1b[2Jcut.png").write_bytes(Path("in/a.png").read_bytes()[:999])
    result = run(f"colors in absent.png -o out --json {option}", 1, color=True)
    assert "cut.png is damaged" in result.stderr
    assert "absent.png: No such file" in result.stderr
    assert "\x1b" not in result.stderr
    assert len(json.loads(result.stdout)) == 2
    assert names("out") == ["a.png", "b.png"]


def test_two_images_never_share_a_result(photo):
    Image.fromarray(photo[:9]).save("in/a.bmp")
    run("colors in -o out")
    assert names("out") == ["a-bmp.png", "a.png", "b.png"]
    assert "Run them apart" in run("colors in/a.png out/a.png -o other --force", 1).stderr


def test_standard_input_to_standard_output(photo):
    result = run("colors - -k 7 --dither 1 --format webp", input=Path("in/a.png").read_bytes())
    assert result.stdout_bytes.startswith(b"RIFF")
    assert np.array_equal(
        pixels(io.BytesIO(result.stdout_bytes)), fewer.quantize(photo, 7, dither=1).to_array()
    )
    assert "7 colours" in result.stderr


def test_a_file_that_grows_is_told_or_skipped():
    assert "grew by" in run("colors in/b.JPG --skip-if-larger").stdout
    assert names("in") == ["a.png", "b.JPG"]
    assert "grew by" in run("colors in/b.JPG").stdout
    assert "b-fewer.png" in names("in")


def test_a_shared_palette():
    first, second = json.loads(run("colors in -k 9 --shared --keep red --json --palette-out p.gpl").stdout)
    assert first["palette"] == second["palette"]
    assert [255, 0, 0] in first["palette"]
    assert Path("p.gpl").read_text().startswith("GIMP Palette\n")


def test_a_saved_palette_maps_images_as_its_run_did(photo):
    run("colors in -k 12 --shared --dither 0.5 --space oklab -o first --save p.fewer")
    run("apply p.fewer in -o second")
    assert Path("second/b.png").read_bytes() == Path("first/b.png").read_bytes()
    assert np.array_equal(fewer.load("p.fewer").transform(photo), pixels("first/a.png"))


def test_a_result_is_saved_as_its_palette(photo):
    result = fewer.quantize(photo, 40)
    fewer.save(result, "p.fewer")
    run("apply p.fewer in/a.png -o a.webp")
    assert np.array_equal(pixels("a.webp"), result.to_array())


def test_a_quality_target():
    assert 25 <= json.loads(run("colors in/a.png --psnr 25 --json").stdout)[0]["psnr"] < 26
    assert "a.png falls short of 70 dB" in run("colors in/a.png --psnr 70 --force").stderr


@pytest.mark.parametrize(
    ("line", "status"),
    [
        ("in -o all.png", 2),
        ("in -o -", 2),
        ("in/a.png -o - --json", 2),
        ("in/a.png -", 2),
        ("in/a.png -k 257", 2),
        ("in/a.png -o a.png --format gif", 2),
        ("in/a.png --palette red --keep blue", 2),
        ("in --palette-out p.css -o out", 2),
        ("in/a.png -o a.jpg", 1),
        ("in/a.png --palette-out p.txt", 1),
        ("in/a.png -o absent/a.png", 1),
        ("in --keep blurple", 1),
        (".", 1),
    ],
)
def test_a_mistake_writes_nothing(line, status):
    run(f"colors {line}", status)
    assert (names("."), names("in")) == (["in"], ["a.png", "b.JPG"])
