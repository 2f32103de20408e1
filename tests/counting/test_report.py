import re
from datetime import datetime, timedelta
from html.parser import HTMLParser

import pytest

from lstn_jax.inference.cameras import camera_of
from lstn_jax.inference.counts_csv import read_rows
from lstn_jax.inference.occupancy import read_records
from lstn_jax.main import main

START = datetime.fromisoformat("2025-03-01T23:00+05:30")
HEADER = "source,frame,time_s,timestamp,status,count,<i>door\n"


def lines(source, minutes, people, status="ok"):
    times = [(START + timedelta(minutes=minute)).isoformat() for minute in minutes]
    return "".join(
        f"{source},0,0.000,{time},{status},{people:.2f},{people / 2:.2f}\n" for time in times
    )


# An hour of 10 people; half an hour of 20 and half of black; an hour lost; an hour of 4.
NIGHT = (
    HEADER
    + lines("<script>_20250301_2300.mp4", range(60), 10)
    + lines("<script>_20250302_0000.mp4", range(60, 90), 20)
    + lines("<script>_20250302_0000.mp4", range(90, 120), 0, "blank")
    + lines("<script>_20250302_0200.mp4", range(180, 240, 10), 4)
)


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.rows = set(), []
        self.feed(text)

    def handle_starttag(self, tag, _):
        self.tags.add(tag)
        if tag == "tr":
            self.rows.append([])

    def handle_data(self, data):
        if self.lasttag in ("td", "th") and data.strip():
            self.rows[-1].append(data)


@pytest.fixture
def report(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(text, *flags):
        (tmp_path / "c.csv").write_text(text)
        return main(["report", "c.csv", *flags])

    return run


def test_the_page_holds_means_peaks_capacity_and_gaps_as_text(report, tmp_path):
    zone = '{"name": "<i>door", "polygon": [[0,0],[9,0],[0,9]], "capacity": 6, "area_m2": 4}'
    (tmp_path / "z.json").write_text(f'{{"zones": [{zone}]}}')
    assert report(NIGHT, "c.csv", "--out=r.html", "--zones=z.json") == 0  # Given twice.
    text = (tmp_path / "r.html").read_text(encoding="utf-8")
    page, none = Page(text), "\N{EN DASH}"
    mean = (60 * 10 + 30 * 20 + 60 * 4) / 150
    for row in (
        ["Whole frame", f"{mean:.1f}", "20.0", "2025-03-02 00:00:00"],
        ["<i>door", f"{mean / 2:.1f}", "10.0", "2025-03-02 00:00:00", "2.50", "6", "30 min"],
        ["Sat 2025-03-01", "10.0", "10.0", "5.0", "5.0"],
        ["Sun 2025-03-02", "20.0", none, "4.0", *[none] * 21],
        ["2025-03-02 00:30:00", "2025-03-02 01:00:00", "30 min", "blank"],
        ["2025-03-02 01:00:00", "2025-03-02 02:00:00", "1 h", "no rows"],
    ):
        assert row in page.rows
    assert not page.tags & {"script", "i", "link"}
    assert set(re.findall(r'(?:src|href)="(\w+)', text)) == {"data"}


def test_a_camera_that_stops_before_the_others_has_a_gap_to_the_end(tmp_path):
    (tmp_path / "c.csv").write_text(HEADER + lines("a", range(60), 1) + lines("b", range(20), 1))
    first, second = read_records([tmp_path / "c.csv"])
    span_s = START.timestamp(), START.timestamp() + 3600
    assert first.gaps(*span_s) == []
    assert second.gaps(*span_s) == [(span_s[0] + 1200, span_s[1], "no rows")]


def test_a_camera_that_never_had_a_picture_is_reported(report, tmp_path):
    assert report(HEADER + lines("a", [0], 0, "blank"), "--out=r.html") == 0
    assert Page((tmp_path / "r.html").read_text(encoding="utf-8")).rows[-1][-1] == "blank"


def test_a_file_that_a_spreadsheet_saved_gives_the_same_rows(tmp_path):
    plain = HEADER + lines("a", range(3), 2.5)
    saved = (
        "\ufeff" + plain.replace(",", ";").replace(".", ",").replace("\n", "\r\n") + ";;;;;;\r\n"
    )
    (tmp_path / "plain.csv").write_text(plain)
    (tmp_path / "saved.csv").write_bytes(saved.encode())
    rows = list(read_rows(tmp_path / "saved.csv"))
    assert rows == list(read_rows(tmp_path / "plain.csv")) and rows[2].zones == {"<i>door": 1.25}


@pytest.mark.parametrize(
    ("text", "out", "cause"),
    [
        (NIGHT, "c.csv", "is an input"),
        ("frame,x,y\n", "r.html", "'frame,x,y'"),
        (HEADER, "r.html", "no rows"),
        (HEADER + "a,0,0.0,,ok,1,1\n", "r.html", "--start"),
        (HEADER + "a,0,0.0,01/02/2025 09:00,ok,1,1\n", "r.html", "line 2: timestamp is '01/02"),
        (NIGHT.replace("10.00", "nan"), "r.html", "line 2: count is 'nan'"),
    ],
    ids=range(6),
)
def test_a_mistake_is_named_and_no_page_is_written(report, tmp_path, capsys, text, out, cause):
    assert report(text, f"--out={out}") == 2
    assert cause in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == [text]


@pytest.mark.parametrize(
    ("source", "camera"),
    [
        ("cam12_20200301_0900.mp4", "cam12"),
        ("march/2025-03-01T09-00-00_cam2.mkv", "march/cam2"),
        ("door/2025-03-01/09.05.00.mp4", "door"),
        ("ch01_20250301090000_20250301100000.dav", "ch01"),
        ("lobby 01.03.2025 09-00.mp4", "lobby"),
        ("192.0.2.20", "192.0.2.20"),
    ],
)
def test_a_cameras_files_differ_only_in_their_times(source, camera):
    assert camera_of(source) == camera
