import numpy as np
import pytest
from PIL import Image

from nougat_ray.errors import UsageError
from nougat_ray.readers.tesseract import best_turn, find_tessdata, normalize_languages, recognize
from tests.imaging.sheets import ENGLISH, RUSSIAN, prose, text_page, typeset


@pytest.fixture
def english():
    try:
        find_tessdata(["eng"])
    except UsageError as error:
        pytest.skip(str(error))
    return ["eng"]


@pytest.mark.parametrize(
    ("names", "codes"),
    [
        (["deu", "de", "ger", "German", "DE-at"], ("deu",)),
        (["eng+deu", " fr, Latin"], ("eng", "deu", "fra", "lat")),
        ("en; Greek; Swahili", ("eng", "ell", "swa")),
        (["zh", "zh-TW", "chi_tra", "deu_latf"], ("chi_sim", "chi_tra", "deu_latf")),
        ([""], ()),
    ],
)
def test_languages_by_any_name(names, codes):
    assert normalize_languages(names) == codes


@pytest.mark.parametrize("name", ["Germish", "../eng", "12"])
def test_an_unknown_language_is_named(name):
    with pytest.raises(UsageError, match=f"unknown language '{name}'"):
        normalize_languages([name])


def test_the_named_folder_is_searched_and_missing_data_explained(tmp_path, monkeypatch):
    (tmp_path / "aaa.traineddata").touch()
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    assert find_tessdata(["aaa"]) == tmp_path
    with pytest.raises(
        UsageError, match="for aab_old: run `apt-get install tesseract-ocr-aab-old`"
    ):
        find_tessdata(["aaa", "aab_old"])


def test_columns_are_read_in_order(english, capfd):
    left, right = prose(7), prose(8)
    page = typeset(((60, 200, 288, 500), left), ((307, 200, 535, 500), right), pixels=2200)
    assert recognize(page, english).split() == (left + right).split()
    assert capfd.readouterr().err == ""


def test_text_in_shade_and_beside_a_picture(english):
    pixels = np.array(typeset(((60, 100, 535, 300), ENGLISH), pixels=2200), np.float32)
    blots = np.random.default_rng(0).integers(0, 255, (60, 80), np.uint8)
    pixels[900:1500, 300:1100] = np.asarray(Image.fromarray(blots).resize((800, 600)))[..., None]
    pixels *= np.linspace(0.35, 1, pixels.shape[1])[None, :, None]
    assert recognize(Image.fromarray(pixels.astype(np.uint8)), english) == ENGLISH.strip()


@pytest.mark.parametrize("text", ["", "17"])
def test_a_nearly_empty_page(english, text):
    assert recognize(typeset(((280, 400, 400, 440), text), pixels=2200), english) == text


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_capitals_are_turned_upright(english, turn):
    assert best_turn(text_page(ENGLISH.upper()).rotate(-turn, expand=True), english) == turn


def test_an_unreadable_script_is_not_turned(english):
    assert best_turn(text_page(RUSSIAN), english) == 0
