"""One scene, written by the letter of each tool's format."""

import csv
import io
import json

import av
import numpy as np
import scipy.io
from PIL import Image

from lstn_jax.annotations.own.folder import read_own

WIDTH, HEIGHT = 64, 48
HEADS = {"a.png": [(10, 12), (52, 30)], "b.png": [(33, 20)]}


def write_image(path, size_wh=(WIDTH, HEIGHT), **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size_wh, "grey").save(path, **options)


def write_video(path, frames, size_wh=(WIDTH, HEIGHT), times=None, **options):
    """Each frame shows its number, in binary, as eight stripes."""
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", 25, {"g": "10", "threads": "1", **options})
        stream.codec_context.width, stream.codec_context.height = size_wh
        for index in range(frames):
            stripes = np.repeat(np.unpackbits(np.uint8(index)) * 200 + 20, size_wh[0] // 8)
            pixels = np.broadcast_to(stripes[None, :, None], (size_wh[1], size_wh[0], 3))
            frame = av.VideoFrame.from_ndarray(pixels.copy(), "rgb24")
            frame.pts = times[index] if times else index
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))


def number_shown(pixels):
    stripe = pixels.shape[1] // 8
    return int(np.packbits(pixels[0, stripe // 2 :: stripe, 0] > 120)[0])


def heads_in(folder, **options):
    """{clip: {frame: [(x, y), ...]}}, rounded."""
    return {
        clip.name: {
            index: [tuple(head) for head in heads_xy.round(2).tolist()]
            for index, heads_xy in clip.heads_xy.items()
        }
        for clip in read_own(folder, **options)["train"]
    }


def _csv(heads):
    rows = [f"{name},{x},{y}\n" for name, points in heads.items() for x, y in points]
    return {"labels.csv": "image,x,y\n" + "".join(rows)}


def _cvat(heads):
    text = '<?xml version="1.0" encoding="utf-8"?>\n<annotations><version>1.1</version>\n'
    for name, points in heads.items():
        text += f'<image name="{name}" width="{WIDTH}" height="{HEIGHT}">\n'
        for x, y in points:
            text += f'<box label="head" xtl="{x - 2}" ytl="{y - 3}" xbr="{x + 2}" ybr="{y + 3}"/>\n'
        text += "</image>\n"
    return {"annotations.xml": text + "</annotations>"}


def _via_regions(points):
    return [
        {"shape_attributes": {"name": "point", "cx": x, "cy": y}, "region_attributes": {}}
        for x, y in points
    ]


def _via1(heads):
    entries = {
        f"{name}9": {"filename": name, "regions": dict(enumerate(_via_regions(points)))}
        for name, points in heads.items()
    }
    return {"via.json": json.dumps(entries)}


def _via2_project(heads):
    entries = {
        f"{name}9": {"filename": name, "regions": _via_regions(points)}
        for name, points in heads.items()
    }
    return {"via.json": json.dumps({"_via_settings": {}, "_via_img_metadata": entries})}


def _via_csv(heads):
    text = io.StringIO()
    text.write("#filename,region_count,region_id,region_shape_attributes,region_attributes\n")
    for name, points in heads.items():
        for order, region in enumerate(_via_regions(points)):
            shape = json.dumps(region["shape_attributes"])
            csv.writer(text).writerow([name, len(points), order, shape, "{}"])
    return {"via.csv": text.getvalue()}


def labelme_file(name, shapes):
    drawn = [
        {"label": label, "shape_type": kind, "points": points, "group_id": (*group, None)[0]}
        for label, kind, points, *group in shapes
    ]
    size = {"imageWidth": WIDTH, "imageHeight": HEIGHT}
    return json.dumps({"shapes": drawn, "imagePath": name, **size})


def _labelme(heads):
    return {
        name.replace("png", "json"): labelme_file(name, [("head", "point", [xy]) for xy in points])
        for name, points in heads.items()
    }


def _coco(heads):
    document = {
        "categories": [{"id": 7, "name": "head"}],
        "images": [{"id": order, "file_name": name} for order, name in enumerate(heads)],
        "annotations": [
            {"image_id": order, "category_id": 7, "bbox": [x - 2, y - 3, 4, 6]}
            for order, points in enumerate(heads.values())
            for x, y in points
        ],
    }
    return {"instances.json": json.dumps(document)}


def _yolo(heads):
    return {
        f"labels/{name[0]}.txt": "".join(f"0 {x / WIDTH} {y / HEIGHT} 0.1 0.1\n" for x, y in points)
        for name, points in heads.items()
    }


def _mot(heads):
    rows = [
        f"{frame},1,{x - 2},{y - 1},4,10,1,1,1\n"
        for frame, points in enumerate(heads.values(), start=1)
        for x, y in points
    ]
    return {"gt/gt.txt": "".join(rows)}


def _mat(variables):
    file = io.BytesIO()
    scipy.io.savemat(file, variables)
    return file.getvalue()


def _mall(heads):
    frames = np.array([{"loc": np.add(points, 0.5)} for points in heads.values()], object)
    return {"gt.mat": _mat({"frame": frames})}


def _shanghaitech(heads):
    return {
        f"GT_{name[0]}.mat": _mat({"image_info": {"location": np.add(points, 0.5)}})
        for name, points in heads.items()
    }


WRITERS = {
    writer.__name__[1:]: writer
    for writer in (
        *(_csv, _cvat, _via1, _via2_project, _via_csv, _labelme, _coco),
        *(_yolo, _mot, _mall, _shanghaitech),
    )
}


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)


def write_scene(folder, files):
    for name in HEADS:
        write_image(folder / name)
    write_files(folder, files)
    return folder


def frames_in(folder, **options):
    """Each labelled frame's heads, whether the images are stills or one sequence."""
    return [heads for clip in heads_in(folder, **options).values() for heads in clip.values()]
