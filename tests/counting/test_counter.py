import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest
from PIL import Image

from lstn_jax import CrowdCounter, InputError
from lstn_jax.annotations.clip import Clip, ImageFiles
from lstn_jax.evaluation import evaluate
from lstn_jax.ops.preprocessing import working_size
from tests.counting.footage import HW, crowd, scene, write_video


def test_every_frame_gives_exactly_the_counts_that_are_scored(real_model, tmp_path):
    paths = [tmp_path / f"{number}.jpg" for number in (1, 2, 10)]
    for people, path in enumerate(paths):
        Image.fromarray(scene(4 * people, size_hw=(144, 192))).save(path)
    counter = CrowdCounter.load(real_model)
    clip = Clip("clip", ImageFiles(paths), dict.fromkeys(range(3), np.zeros((0, 2))))
    scored = evaluate(counter.model, [clip]).estimated.tolist()
    assert len(set(scored)) == 3
    assert [result.count for result in counter.stream(tmp_path, every_frame=True)] == scored


def test_cameras_in_threads_count_as_they_do_alone(real_model, tmp_path):
    counter = CrowdCounter.load(real_model)
    videos = [write_video(tmp_path / f"{n}.mp4", crowd(20)[n:]) for n in range(3)]

    def counts(video):
        return [result.count for result in counter.stream(video)]

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(counts, videos)) == list(map(counts, videos))


def test_the_command_a_stream_and_a_session_agree(count, counter, tmp_path):
    video = write_video(tmp_path / "v.mp4", [scene(i // 7, seed=i) for i in range(40)])
    streamed = [result.count for result in counter.stream(video)]
    camera = counter.session()
    with av.open(video) as container:
        frames = [(f.to_ndarray(format="rgb24"), f.time) for f in container.decode(video=0)]
    assert [camera.count(*frame).count for frame in frames] == streamed
    assert [float(row["count"]) for row in count(video).rows] == pytest.approx(streamed, abs=1e-4)


def test_every_kind_of_image_argument_counts_alike(real_model, tmp_path):
    counter = CrowdCounter.load(real_model)
    rgb = scene(5) // np.array([1, 2, 3], np.uint8)
    Image.fromarray(rgb).save(tmp_path / "a.png")
    result = counter.count(rgb)
    assert result.density.sum() == pytest.approx(result.count)
    assert counter.count(rgb[..., ::-1]).count != result.count
    assert counter.count(rgb[..., ::-1], channels="bgr").count == result.count
    assert counter.count(Image.fromarray(rgb)).count == result.count
    assert counter.count(str(tmp_path / "a.png")).count == result.count


@pytest.mark.parametrize(
    ("image", "cause"),
    [
        (scene(1) / 255, "float64"),
        (None, "None"),
        (scene(1).transpose(2, 0, 1), r"\(3, 48, 64\)"),
        (scene(1)[:0], r"\(0, 64, 3\)"),
    ],
)
def test_an_array_that_is_no_picture_is_refused(counter, image, cause):
    with pytest.raises(InputError, match=cause):
        counter.count(image)


def test_a_models_region_masks_the_frame_and_fits_no_other_shape(fake_model):
    roi = np.zeros(HW, bool)
    roi[:, :16] = True
    counter = CrowdCounter.load(fake_model(roi))
    assert counter.count(scene(5, size_hw=(96, 128))).count == 2
    with pytest.raises(InputError, match=r"48x48.*64x48"):
        counter.count(scene(5)[:, :48])


def test_a_buffer_that_is_reused_does_not_read_as_frozen(counter):
    camera, buffer = counter.session(), scene(0)
    for second in range(8):
        buffer[:] = scene(second)
        result = camera.count(buffer, second)
    assert result.status == "ok" and result.count == pytest.approx(7, abs=0.2)


def test_photos_of_every_size_need_few_compilations():
    sizes = np.random.default_rng(0).integers(1000, 2000, (5000, 2))
    assert len({working_size(tuple(size), (480, 640)) for size in sizes}) < 100


def test_a_stream_that_is_left_early_leaves_no_thread(counter, tmp_path):
    before = set(threading.enumerate())
    for _ in counter.stream(write_video(tmp_path / "v.mp4", crowd(60))):
        assert set(threading.enumerate()) - before
        break
    for thread in set(threading.enumerate()) - before:  # One may be finishing its frame.
        thread.join(5)
    assert set(threading.enumerate()) <= before


def test_counting_imports_no_training_or_drawing_library(real_model, tmp_path):
    video = write_video(tmp_path / "v.mp4", crowd(2))
    script = (
        "import sys; from lstn_jax.main import main; assert main(sys.argv[1:]) == 0; "
        "assert not {'grain', 'matplotlib', 'tensorflow_datasets'} & set(sys.modules)"
    )
    flags = ["count", video, f"--model={real_model}"]
    subprocess.run([sys.executable, "-c", script, *flags], check=True, timeout=120)
