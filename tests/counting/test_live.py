"""Against a real HTTP server on loopback that sends motion JPEG, as IP cameras do."""

import base64
import contextlib
import csv
import http.server
import io
import itertools
import json
import signal
import subprocess
import sys
import threading
import time
from datetime import UTC, datetime

import av
import pytest
from PIL import Image

from lstn_jax.video.sources import find_sources
from tests.counting.footage import crowd, scene, write_video

SECRET = "hunter2"
AUTHORISATION = "Basic " + base64.b64encode(f"admin:{SECRET}".encode()).decode()


class Camera(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        allowed = self.headers["Authorization"] == AUTHORISATION
        self.send_response(200 if allowed else 401)
        self.send_header("WWW-Authenticate", 'Basic realm="camera"')
        if allowed and self.server.file:
            self.send_header("Content-Length", str(len(self.server.file)))
            self.end_headers()
            self.wfile.write(self.server.file)
            return
        self.send_header("Content-Type", "multipart/x-mixed-replace; boundary=next")
        self.end_headers()
        with contextlib.suppress(ConnectionError):
            for frame in next(self.server.connections) if allowed else ():
                jpeg = io.BytesIO()
                Image.fromarray(frame).save(jpeg, "jpeg", quality=95)
                head = (
                    f"--next\r\nContent-Type: image/jpeg\r\nContent-Length: {jpeg.tell()}\r\n\r\n"
                )
                self.wfile.write(head.encode() + jpeg.getvalue() + b"\r\n")
                self.server.sent += 1
                time.sleep(0.01)

    def log_message(self, *_):
        pass


def endless(people, **options):
    return (scene(people, seed, **options) for seed in itertools.count())


@pytest.fixture
def camera(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Camera) as server:
        server.url = f"http://admin:{SECRET}@127.0.0.1:{server.server_port}/{SECRET}?key={SECRET}"
        server.connections, server.sent, server.file = map(endless, itertools.repeat(3)), 0, None
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield server
        server.shutdown()


def test_a_slow_reader_gets_new_frames_and_no_backlog(counter, camera):
    with contextlib.closing(counter.stream(camera.url)) as results:
        first = next(results)
        enough = camera.sent + 50
        while camera.sent < enough:
            time.sleep(0.01)
        second = next(results)
    assert second.frame > first.frame + 25
    assert first.timestamp < second.timestamp <= datetime.now(UTC)


def test_a_lost_stream_comes_back_at_another_size(counter, camera, caplog):
    camera.connections = iter([itertools.islice(endless(2), 40), endless(5, size_hw=(96, 128))])
    with contextlib.closing(counter.stream(camera.url)) as results:
        first = next(results)
        later = next(result for result in results if result.frame_hw == (96, 128))
    assert (first.count, later.count) == (2, 5) and later.frame >= 40
    assert "127.0.0.1: connection lost" in caplog.text and SECRET not in caplog.text


def test_zones_follow_a_change_of_size_and_a_dead_stream_ends_on_time(count, camera, tmp_path):
    sizes = [itertools.islice(endless(5, size_hw=hw), 30) for hw in ((96, 128), (48, 64))]
    camera.connections = itertools.chain([itertools.chain(*sizes)], itertools.repeat([]))
    left = {"name": "left", "polygon": [[0, 0], [64, 0], [64, 96], [0, 96]]}
    (tmp_path / "z.json").write_text(json.dumps({"zones": [left]}))
    run = count(camera.url, "--zones=z.json", "--duration=1.5", "--overlay=o.mp4")
    assert run.code == 0 and int(run.rows[-1]["frame"]) > 30
    assert {row["left"] for row in run.rows} == {"4.0000"}


def test_several_streams_are_counted_side_by_side(count, camera):
    run = count(f"door={camera.url}", camera.url, camera.url, "--duration=0.5")
    assert run.code == 0
    assert {row["source"] for row in run.rows} == {"door", "127.0.0.1#1", "127.0.0.1#2"}
    assert len(list(itertools.groupby(row["source"] for row in run.rows))) > 3


def test_an_address_that_serves_a_file_gives_every_frame_once(count, camera, tmp_path):
    camera.file = write_video(tmp_path / "v.mp4", crowd(13)).read_bytes()
    run = count(camera.url, "--every_frame")
    assert run.code == 0 and [float(row["count"]) for row in run.rows] == list(range(13))


def test_a_refused_password_is_not_repeated(count, camera):
    run = count(camera.url.replace("admin:", "guest:"))
    assert run.code == 2 and "401" in run.err and SECRET not in run.err


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("rtsp://admin:se@cret@cam.invalid:554/live?token=secret", "cam.invalid"),
        ("rtsp://admin:12/secret@cam.invalid/live", "stream"),
        ("rtsp://secret#x@cam.invalid/live", "stream"),
        ("door=http://cam.invalid/?token=secret", "door"),
        ("camera:1", "camera:1"),
    ],
)
def test_a_live_source_is_shown_by_its_name_or_host(text, name):
    (source,) = find_sources([text])
    assert source.name == name and "cret" not in repr(source)


def test_stopping_a_live_count_leaves_whole_files_and_no_password(real_model, camera, tmp_path):
    overlay = tmp_path / "o.mp4"
    flags = [camera.url, f"--model={real_model}", f"--overlay={overlay}"]
    command = [sys.executable, "-m", "lstn_jax.main", "count", *flags]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        out = b"".join(process.stdout.readline() for _ in range(6))
        process.send_signal(signal.SIGTERM)
        out, errors = out + process.stdout.read(), process.stderr.read()
    rows = list(csv.DictReader(out.decode().splitlines()))
    assert process.returncode == 130 and b"Traceback" not in errors
    assert SECRET.encode() not in out + errors + overlay.read_bytes()
    with av.open(overlay) as container:
        assert 4 <= len(rows) - 1 <= len(list(container.decode(video=0))) <= len(rows)
