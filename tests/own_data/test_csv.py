"""CSV as people save it."""

import unicodedata

import pytest

from lstn_jax.annotations.own.folder import read_own
from lstn_jax.errors import InputError
from tests.own_data.examples import heads_in, write_files, write_image, write_video


@pytest.fixture
def folder(tmp_path):
    write_video(tmp_path / "clip.mp4", 6)
    return tmp_path


@pytest.mark.parametrize(
    "text",
    [
        "frame,x,y\n0,10.5,20\n4,,\n0,30,40.25\n",
        "frame;x;y\n0;10,5;20\n0;30;40,25\n4;;\n",
        "frame\tx\ty\n0\t10.5\t20\n0\t30\t40.25\n4\t\t\n",
        'Y (px), Note, Frame ID, X (px)\n20,"a, b",0,10.5\n40.25,,0.0,30\n,,4,\n',
        "Lobby, 2 May,,\n,,\nframe,x,y,\n\n0,10.5,20,\n,,\nframe,x,y,\n0,30,40.25,\n4,,,\n",
        'sep=,\n"frame","x","y"\n"0","10,5","20"\n"0","30","40,25"\n"4","",""',
        "file,frame,x,y\nC:\\v\\CLIP.mp4,0,10.5,20\nC:\\v\\CLIP.mp4,0,30,40.25\nclip.mp4,4,,\n",
        "frame,xmin,ymin,xmax,ymax\n0,8,18,13,22\n0,28,38,32,42.5\n4,,,,\n",
    ],
)
def test_spellings_of_one_table_give_the_same_points(folder, text):
    write_files(folder, {"clip.csv": text})
    assert heads_in(folder) == {"clip.mp4": {0: [(10.5, 20), (30, 40.25)], 4: []}}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("frame,x,y\n0,1,2\n1,ten,3\n", "line 3: x is 'ten'"),
        ("frame,x,y\n0,10,\n", "line 2: y is ''"),
        ("frame,x,y\n0,nan,3\n", "line 2: x is 'nan'"),
        ("frame,x,y\n0,10\n", "line 2: '0,10' has 2 cells"),
        ("frame,x,y\n0,10,5,20,5\n", "line 2: .* has 5 cells"),
        ("frame,x,y\n,10,20\n", "line 2: the row names no frame"),
        ("frame,x,y\n-1,10,20\n", "line 2: the frame is '-1'"),
        ("frame;x;y\n1.000;10;20\n", "line 2: the frame is '1.000'"),
        ("frame;x;y\n0;10,5;20\n0;1.234;20\n", "line 3: '1.234' may have decimals"),
        ("frame,x,y\n0,10,20\n0,,\n", "line 3: .* line 2 marks someone"),
        ('frame,x,y,note\n0,10,20,"a\n1,10,20,\n', "line 2: unexpected end"),
        ("0,10,20\nframe,x,y\n1,10,20\n", "line 1: .* above the header"),
        ("frame,x,y,X\n0,10,20,30\n", "line 1: both 'x' and 'X'"),
        ("frame,x,y,w,h\n0,10,20,4,5\n0,30,20,5,6\n", "line 3: .* give boxes as"),
        ("0,10,20\n", "has no header"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_line(folder, text, message):
    write_files(folder, {"clip.csv": text})
    with pytest.raises(InputError, match=f"clip.csv: {message}"):
        read_own(folder)


def test_windows_paths_and_accents_find_their_images(tmp_path):
    names = [unicodedata.normalize("NFD", f"{camera}/café 1.jpg") for camera in ("east", "west")]
    for name in names:
        write_image(tmp_path / name)
    write_files(tmp_path, {"all.csv": "image,x,y\nD:\\Fotos\\West\\Café 1.JPG,5,6\n"})
    assert heads_in(tmp_path) == {names[1]: {0: [(5, 6)]}}
