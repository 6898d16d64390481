"""Frames from video files and from folders of photos."""

from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np

from keras_water.arrays import Array
from keras_water.errors import InputError
from keras_water.files.dates import photo_time
from keras_water.files.folders import natural_order, visible_files
from keras_water.files.photos import as_rgb, read_photo, turned
from keras_water.files.stamp import is_our_output
from keras_water.files.suffixes import PHOTO_SUFFIXES
from keras_water.limits import MAX_FRAME_PIXELS
from keras_water.progress import say

_SLACK_S = 0.25  # by which a whole file may fall short of its stated length
_DISORDER_S = 0.5  # a shorter step back in time is a frame out of order, and not a new segment
_USUAL_STEP_S, _LEAST_STEP_S = 0.04, 0.0002
# EXIF's codes, by whether the axes swap and then whether x and y are reversed.
_ORIENTATIONS = ((1, 4), (2, 3)), ((5, 8), (6, 7))


@dataclass(frozen=True)
class Frame:
    """One picture of a moving scene.

    Attributes:
        pixels: (H, W, 3) uint8 RGB, or a function that returns it when it is needed.
        time_s: Seconds since the first frame; by default, by the clock.
        pitch_deg: The camera's tilt at this moment, if it is not the fixed one.
        roll_deg: Likewise its roll.
        taken: The date and time, if known.
        dropped: How many frames a live source has passed over so far.
        goal_deg: The direction to steer for at this moment, if it is not the options' own.
    """

    pixels: Array | Callable[[], Array] = field(repr=False)
    time_s: float | None = None
    pitch_deg: float | None = None
    roll_deg: float | None = None
    taken: datetime | None = None
    dropped: int = 0
    goal_deg: float | None = None

    def rgb(self) -> Array:
        """The pixels."""
        return as_rgb(self.pixels() if callable(self.pixels) else np.asarray(self.pixels))[0]


class _Clock:
    """Seconds since the first frame, from timestamps that start anew where segments were joined."""

    def __init__(self) -> None:
        self._offset = self._start = self._step = 0.0
        self._last: float | None = None

    def __call__(self, stamp: float) -> float:
        if self._last is None:
            self._offset, self._start, self._step, self._last = -stamp, stamp, _USUAL_STEP_S, 0.0
            return 0.0
        step = stamp + self._offset - self._last
        if step > 0:
            self._step = min(step, 2 * self._step) if self._last else step  # a gap is no pace
        elif stamp <= self._start or step < -_DISORDER_S:
            self._start, self._offset = stamp, self._last + self._step - stamp
        self._last = max(stamp + self._offset, self._last + _LEAST_STEP_S)
        return self._last


def decoded_frames(container: Any, name: object) -> Iterator[Frame]:
    """Every frame of an open container, upright, timed by its own timestamp."""
    if not container.streams.video:
        raise InputError(f"{name}: holds no video")
    stream = container.streams.video[0]
    if stream.codec_context is None:
        raise InputError(f"{name}: its video codec is unknown; convert it to H.264")
    if stream.codec_context.width * stream.codec_context.height > MAX_FRAME_PIXELS:
        raise InputError(f"{name}: over the limit of {MAX_FRAME_PIXELS:,} pixels for a frame")
    stream.codec_context.thread_count = 1  # the other cores run the model
    clock, ends, packets = _Clock(), {stream.index: 0.0}, container.demux()
    decoded = (
        frame
        for packet in packets
        if _passed(packet, ends) == stream.index
        for frame in packet.decode()
    )
    number, orientation = 0, 1
    for number, frame in enumerate(decoded):
        # Only a bare stream, which has no timestamps, falls back on its declared rate.
        moment = number / float(stream.guessed_rate or 25) if frame.time is None else frame.time
        if frame.key_frame or not number:  # a stream may state it with its key frames alone
            orientation = _orientation(frame)
        yield Frame(partial(_upright, frame, orientation), clock(moment))
    slack = max(_SLACK_S, 2 * ends[stream.index] / (number + 1))
    if (stated := _stated_seconds(container, stream)) > (reached := max(ends.values())) + slack:
        raise InputError(f"{name}: is cut short, at {reached:.1f} of {stated:.1f} s; copy it again")


def _passed(packet: Any, ends: dict[int, float]) -> int:
    """Notes how far each stream has come, since the sound may outlast the pictures."""
    index, stamp = packet.stream.index, packet.dts if packet.pts is None else packet.pts
    if stamp is not None and packet.time_base:
        end = float((stamp + (packet.duration or 0)) * packet.time_base)
        ends[index] = max(end, ends.get(index, 0.0))
    return int(index)


def _stated_seconds(container: Any, stream: Any) -> float:
    """The length that a file's header states, or 0 where FFmpeg would only estimate it."""
    kind = container.format.name.split(",")[0]
    if kind == "avi":  # FFmpeg shortens a cut file's duration, but not its count of frames
        return float(stream.frames * stream.time_base)
    return (container.duration or 0) / 1e6 if kind in ("matroska", "mov") else 0.0


def _orientation(frame: Any) -> int:
    """The turn and mirroring in a frame's display matrix. PyAV's `rotation` has only the turn."""
    from av.sidedata.sidedata import SideDataContainer

    # `frame.side_data` would tie the frame into a cycle, which frees its memory only late.
    notes: Any = SideDataContainer(frame)  # type: ignore[call-arg]
    if (stored := notes.get("DISPLAYMATRIX")) is None:
        return 1
    a, b, _, c, d = np.frombuffer(stored, np.int32)[:5].tolist()  # x' = ax + cy, y' = bx + dy
    swapped = abs(b) > abs(a)
    x, y = (c, b) if swapped else (a, d)
    return _ORIENTATIONS[swapped][x < 0][y < 0]


def _upright(frame: Any, orientation: int) -> Array:
    return turned(frame.to_ndarray(format="rgb24", threads=1), orientation)


def file_frames(path: Path) -> Generator[Frame, None, None]:
    """Every frame of a video file."""
    import av

    try:
        # Handing over the open file keeps its name from being read as a URL.
        with path.open("rb") as file, av.open(file, "r") as container:
            yield from decoded_frames(container, path)
    except (av.FFmpegError, OSError) as error:
        raise InputError(
            f"{path}: cannot be read ({error.strerror}); check or copy it again"
        ) from error


def folder_frames(folder: Path, fps: float, time_format: str | None) -> Iterator[Frame]:
    """A folder's photos in the order of their times, or without times in that of their names.

    One that cannot be read is named, and becomes a blank frame.
    """
    paths = [
        p
        for p in visible_files(folder)
        if p.suffix.lower() in PHOTO_SUFFIXES and not is_our_output(p)
    ]
    paths.sort(key=lambda path: natural_order(str(path)))
    times = {path: taken for path in paths if (taken := photo_time(path, time_format))}
    if paths and len(times) == len(paths):
        paths.sort(key=times.__getitem__)
        say(f"{folder}: {len(paths)} frames, taken from {times[paths[0]]} to {times[paths[-1]]}")
    elif times or time_format:
        undated = next(path for path in paths if path not in times)
        raise InputError(
            f"{undated}: has no time in its EXIF or name; move it, or give --time-format"
        )
    # A burst's times, in whole seconds, say too little about its pace.
    paced = bool(times) and all(times[a] < times[b] for a, b in pairwise(paths))
    for number, path in enumerate(paths):
        seconds = (times[path] - times[paths[0]]).total_seconds() if paced else number / fps
        yield Frame(partial(_photo_or_blank, path, paths), seconds, taken=times.get(path))


def _photo_or_blank(path: Path, others: Sequence[Path]) -> Array:
    try:
        return read_photo(path)[0]
    except InputError as error:
        say(f"taken as a blank frame: {error}")
    for other in others:  # a calibration and the overlay need the sequence's own size
        with suppress(InputError):
            return np.zeros_like(read_photo(other)[0])
    raise InputError(f"{path.parent}: none of its photos can be read; check or copy them again")
