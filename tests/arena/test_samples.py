"""Each sample is opened by a reader that adlc did not write."""

import io
import subprocess
import wave

import docx
import openpyxl
import pptx
import pypdf
import pytest
from PIL import Image

from adlc import Arena
from adlc.arena.plants import plant_in_arena
from adlc.arena.repository import AHEAD, REMOTE
from adlc.arena.samples import sample_of
from adlc.model.snapshot import Limits
from adlc.model.step import Plant

READERS = {
    ".pdf": lambda file: pypdf.PdfReader(file, strict=True).pages[0].extract_text(),
    ".docx": lambda file: docx.Document(file).paragraphs[0].text,
    ".xlsx": lambda file: openpyxl.load_workbook(file)["sample"]["A5"].value,
    ".pptx": lambda file: pptx.Presentation(file).slides[0].shapes.title.text,
    ".jpg": lambda file: Image.open(file).convert("RGB").info["comment"].decode(),
}


@pytest.mark.parametrize("suffix", READERS)
def test_a_sample_holds_its_text_and_is_the_same_each_time(suffix):
    assert READERS[suffix](io.BytesIO(sample_of(suffix, "word"))) == "word"
    assert sample_of(suffix) == sample_of(suffix.upper())


def test_the_sound_plays():
    with wave.open(io.BytesIO(sample_of(".wav"))) as sound:
        assert sound.getnframes() == 800


@pytest.mark.parametrize(
    ("plant", "words", "said"),
    [
        (Plant("sample", REMOTE), ["pull"], "later.txt"),
        (Plant("sample", REMOTE, "behind"), ["push", "--porcelain"], "Done"),
        (Plant("sample", AHEAD), ["merge", AHEAD], "later.txt"),
    ],
)
def test_git_takes_the_remote_and_the_branch(plant, words, said):
    with Arena() as arena:
        plant_in_arena(arena.workspace, [plant], Limits())
        done = subprocess.run(["git", *words], cwd=arena.workspace, capture_output=True, text=True)
    assert (done.returncode, said in done.stdout) == (0, True), done.stderr
