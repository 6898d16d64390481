import io
from itertools import product

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import keras_water as kw
from keras_water.video.frames import _Clock, file_frames
from tests.inputs import horizon, paint, read_mask, summary, write_video


@pytest.mark.parametrize(("turn", "flip"), list(product((0, 90, 180, 270), ("", "h", "v"))))
def test_a_video_is_turned_and_mirrored_as_a_player_shows_it(turn, flip, tmp_path):
    stored = np.zeros((48, 64, 3), np.uint8)
    stored[:16, :32] = 255
    with av.open(str(tmp_path / "a.mp4"), "w") as file:
        stream = file.add_stream("mpeg4", 10, width=64, height=48)
        stream.set_display_rotation(turn, hflip=flip == "h", vflip=flip == "v")
        for _ in range(3):
            file.mux(stream.encode(av.VideoFrame.from_ndarray(stored, "rgb24")))
        file.mux(stream.encode())
    shown = np.flip(np.rot90(stored, turn // 90), {"": (), "h": 1, "v": 0}[flip])
    frames = [frame.rgb() > 127 for frame in file_frames(tmp_path / "a.mp4")]
    assert np.array_equal(frames, [shown > 127] * 3)


def test_time_runs_on_through_joined_segments(blue_finder, tmp_path):
    with (tmp_path / "a.ts").open("wb") as file:
        for start, size in ((5000, (180, 320)), (0, (180, 320)), (0, (90, 160))):
            times, frames = range(start, start + 400, 100), [paint(horizon(40, size))] * 4
            file.write(write_video(io.BytesIO(), frames, times, "mpegts").getvalue())
    kw.predict(tmp_path / "a.ts", tmp_path, blue_finder)
    times = [result.time_s for result in kw.track(tmp_path / "a.ts", blue_finder)]
    assert times == pytest.approx(np.arange(12) / 10)
    with av.open(str(tmp_path / "a_overlay.mp4")) as overlay:
        assert [frame.time for frame in overlay.decode(video=0)] == pytest.approx(times)


@given(st.lists(st.integers(0, 3000), min_size=1))
def test_time_never_stands_or_runs_backwards(stamps):
    times = np.round(list(map(_Clock(), np.divide(stamps, 100))), 4)
    assert times[0] == 0 and (np.diff(times) > 0).all()


def test_frames_out_of_order_do_not_stretch_time():
    stamps = [0, *(n + step for n in range(1, 100, 2) for step in (1, 0))]
    assert list(map(_Clock(), np.divide(stamps, 25)))[-1] == pytest.approx(4, abs=0.01)


def test_masks_are_saved_replaced_and_never_taken_as_inputs(blue_finder, tmp_path):
    scenes, options = [horizon(row) for row in (60, 64, 68)], {"smooth": False, "masks": True}
    video = write_video(tmp_path / "a.mp4", [paint(water) for water in scenes], [0, 40, 80])
    kw.predict(video, tmp_path, blue_finder, video=kw.VideoOptions(**options))
    masks = sorted((tmp_path / "a_masks").iterdir())
    assert np.array_equal([read_mask(path) for path in masks], np.multiply(scenes, 255))
    kw.predict(tmp_path, tmp_path, blue_finder, video=kw.VideoOptions(max_frames=2, **options))
    assert sorted((tmp_path / "a_masks").iterdir()) == masks[:2]
    assert [(row["frames"], "endings" in row) for row in summary(tmp_path)] == [("2", False)]


def test_a_title_that_is_not_unicode_does_not_stop_a_video(tmp_path):
    with av.open(str(path := tmp_path / "a.mp4"), "w") as file:
        file.metadata["title"] = "Rh?ne"
        stream = file.add_stream("mpeg4", 10, width=64, height=48)
        file.mux(stream.encode(av.VideoFrame.from_ndarray(paint(horizon(9, (48, 64))), "rgb24")))
        file.mux(stream.encode())
    path.write_bytes(path.read_bytes().replace(b"Rh?ne", "Rhône".encode("latin-1")))
    assert len(list(file_frames(path))) == 1
