"""A Raspberry Pi camera, through Picamera2."""

import itertools
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from typing import Any

from edge.errors import Note
from edge.imaging.frame import Frame, Size
from edge.sources.capture import CameraSettings, Capture, Exposure, Source, SourceError, Stalled

_WIDTH = 640
_SETTLING_SECONDS = 1.5
_SLOWEST_FPS = 5  # slower, and automatic exposure would take many seconds to follow the light
_DIM_LIGHT_FRAME = 83_333  # microseconds to which a frame may stretch, as in Picamera2's own previews
_AF_MANUAL, _AF_CONTINUOUS, _AF_FULL_RANGE, _FLICKER_MANUAL = 0, 2, 2, 1  # values of libcamera's enumerations


def _open(number: int) -> Any:
    os.environ.setdefault("LIBCAMERA_LOG_LEVELS", "*:ERROR")
    try:
        from picamera2 import Picamera2
    except (ImportError, ValueError) as error:  # ValueError: pip has replaced the numpy that it was built for
        raise SourceError(
            f"Picamera2 cannot be imported ({error}). Run `sudo apt install python3-picamera2`, and install "
            "edge-vq in a venv made with --system-site-packages, keeping the system's numpy."
        ) from None
    if number >= len(Picamera2.global_camera_info()):
        remedy = "Check its cable with the power off, then rpicam-hello --list-cameras."
        raise SourceError(f"There is no camera {number}. {remedy}")
    try:
        return Picamera2(number)
    except RuntimeError:
        remedy = "Stop the program that has it; `sudo fuser -v /dev/media*` names it."
        raise SourceError(f"Camera {number} is busy. {remedy}") from None


def _widest_mode(modes: list[dict[str, Any]], size: Size | None) -> dict[str, Any]:
    """Of the sensor modes that see the most, the smallest that is wide enough: small modes often crop."""
    modes = [mode for mode in modes if "crop_limits" in mode]
    if not modes:
        raise SourceError("That is no Raspberry Pi camera. Name a USB camera by its device: --source /dev/video0")
    areas = [mode["crop_limits"][2] * mode["crop_limits"][3] for mode in modes]
    whole = [mode for mode, area in zip(modes, areas, strict=True) if area >= 0.99 * max(areas)]
    width = size[0] if size else _WIDTH
    return min(whole, key=lambda mode: (mode["size"][0] < width, abs(mode["size"][0] - width)))


def _controls(settings: CameraSettings) -> dict[str, Any]:
    """libcamera's controls for these settings. Exposure is automatic at 0, or from libcamera 0.5 in mode 0."""
    microseconds, gain, red, blue = settings.exposure or (0, 0, 0, 0)
    controls: dict[str, Any] = {"ExposureTime": round(microseconds), "AnalogueGain": float(gain)}
    controls |= dict.fromkeys(["ExposureTimeMode", "AnalogueGainMode"], int(bool(settings.exposure)))
    controls |= {"AwbEnable": False, "ColourGains": (red, blue)} if settings.exposure else {"AwbEnable": True}
    if settings.focus is None:  # left alone, libcamera would hold the lens at 1 m
        controls |= {"AfMode": _AF_CONTINUOUS, "AfRange": _AF_FULL_RANGE}
    else:
        controls |= {"AfMode": _AF_MANUAL, "LensPosition": float(settings.focus)}
    if settings.flicker:  # a lamp is brightest twice in each cycle of the mains
        controls |= {"AeFlickerMode": _FLICKER_MANUAL, "AeFlickerPeriod": round(1e6 / (2 * settings.flicker))}
    return controls


def _as_options(settings: CameraSettings) -> str:
    focus = "" if settings.focus is None else f"--focus {settings.focus:g} "
    return f"{focus}--exposure {','.join(f'{value:g}' for value in settings.exposure or ())}"


class PiCamera:
    """A started camera, which closes when the stack does.

    settings: what it holds still at the moment.
    """

    def __init__(self, number: int, source: Source, on_note: Note, stack: ExitStack):
        self._name, self._timeout, self._on_note = os.fspath(source.where), source.timeout, on_note
        self.settings = source.camera_settings
        self._camera = _open(number)
        stack.callback(self._camera.close)
        # Closing would queue for ever behind a capture that timed out or was interrupted.
        stack.callback(self._camera.cancel_all_and_flush)
        try:
            self._start(source)
            if source.lock_exposure:
                on_note(f"Exposure is locked. For the same after a restart, use {_as_options(self.settle())}")
        except RuntimeError as error:
            raise SourceError(f"{self._name} cannot be started: {str(error).partition(': {')[0]}.") from None

    def lock(self) -> CameraSettings:
        """Find the exposure, white balance and focus afresh, and hold them. It takes a few seconds."""
        self.unlock()
        return self.settle()

    def unlock(self) -> CameraSettings:
        """Let exposure, white balance and focus follow the scene."""
        return self._hold(CameraSettings(flicker=self.settings.flicker))

    def _start(self, source: Source) -> None:
        camera = self._camera
        mode = _widest_mode(camera.sensor_modes, source.size)
        field = mode["crop_limits"]
        period = round(1e6 / max(source.fps or 30, _SLOWEST_FPS))
        longest = max(period, _DIM_LIGHT_FRAME, round(source.exposure[0]) if source.exposure else 0)
        controls = {"FrameDurationLimits": (period, longest), **self._supported(self.settings)}
        if source.focus is not None and "LensPosition" not in controls:
            self._on_note(f"{self._name} has no focus motor, so the focus is left as it is.")
        size = source.size or (_WIDTH, 2 * round(_WIDTH * field[3] / field[2] / 2))
        # A preview configuration is full-range BT.601, as JPEG is. A video configuration is not.
        configuration = camera.create_preview_configuration(
            main={"format": "YUV420", "size": size},
            sensor={"output_size": mode["size"], "bit_depth": mode["bit_depth"]},
            controls=controls,
        )
        camera.configure(configuration)
        # Left alone, the camera would crop its view to the proportions of the size. A Pi 5 has a crop per stream.
        per_stream = "ScalerCrops" in camera.camera_controls
        camera.set_controls({"ScalerCrops": [field]} if per_stream else {"ScalerCrop": field})
        camera.start()

    def _wait(self, capture: Callable[..., Any], *arguments: str) -> Any:
        try:
            return capture(*arguments, wait=self._timeout)
        except TimeoutError:
            raise Stalled(self._name, self._timeout) from None
        except RuntimeError as error:
            raise SourceError(f"{self._name} failed: {str(error).rstrip('.')}.") from None

    def settle(self) -> CameraSettings:
        """Hold whatever the automatic controls settle on."""
        time.sleep(_SETTLING_SECONDS)
        focusing = self.settings.focus is None and "AfMode" in self._camera.camera_controls
        if focusing and not self._wait(self._camera.autofocus_cycle):
            self._on_note("The camera found nothing to focus on. Lock it again with print in view, or give --focus.")
        found = self._wait(self._camera.capture_metadata)
        red, blue = found.get("ColourGains", (1, 1))  # a monochrome sensor has none
        gain = found["AnalogueGain"] * found.get("DigitalGain", 1)
        exposure = Exposure(found["ExposureTime"], round(gain, 3), round(red, 3), round(blue, 3))
        focus = round(found["LensPosition"], 2) if focusing else self.settings.focus
        return self._hold(self.settings._replace(exposure=exposure, focus=focus))

    def _hold(self, settings: CameraSettings) -> CameraSettings:
        self._camera.set_controls(self._supported(settings))
        self.settings = settings
        return settings

    def _supported(self, settings: CameraSettings) -> dict[str, Any]:
        """Without white balance for a monochrome sensor, and without focus for a fixed lens."""
        return {name: value for name, value in _controls(settings).items() if name in self._camera.camera_controls}

    def captures(self, given_up: threading.Event) -> Iterator[Capture]:
        """The newest frame at each step: Picamera2 keeps only the last that nobody has taken."""
        main = self._camera.camera_configuration()["main"]
        (width, height), row_bytes = main["size"], main["stride"]
        for frame in itertools.takewhile(lambda _: not given_up.is_set(), itertools.count()):
            data = self._wait(self._camera.capture_array, "main")
            yield Capture(frame, time.time(), Frame.from_yuv420(data, width, height, row_bytes))
