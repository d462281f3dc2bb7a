"""A stand-in for the part of Picamera2 0.3.38 that the project uses, written from that version's source.

It keeps the behaviour that a caller can get wrong: padded rows, cropping sensor modes, a crop that follows the
proportions of the size, one owner a camera, refused controls, a close that queues behind a timed-out capture,
and a lens that rests at 1 m and obeys LensPosition only in manual mode.

The folder named by STAND_IN holds `scene.png`, what the camera sees, and `settings.json`. Calls go to `log.jsonl`.
"""

import fcntl
import json
import os
import time
from pathlib import Path

import numpy as np
from PIL import Image

SENSOR = (3280, 2464)  # Camera Module 2
MODES = [
    {"size": (640, 480), "bit_depth": 10, "fps": 103.33, "crop_limits": (1000, 752, 1280, 960)},
    {"size": (1640, 1232), "bit_depth": 10, "fps": 41.85, "crop_limits": (0, 0, *SENSOR)},
    {"size": (1920, 1080), "bit_depth": 10, "fps": 47.57, "crop_limits": (680, 692, 1920, 1080)},
    {"size": SENSOR, "bit_depth": 10, "fps": 21.19, "crop_limits": (0, 0, *SENSOR)},
]


def _folder():
    return Path(os.environ["STAND_IN"])


def _settings():
    return json.loads((_folder() / "settings.json").read_text())


def _log(**call):
    with open(_folder() / "log.jsonl", "a") as log:
        print(json.dumps(call), file=log)


class Picamera2:
    @staticmethod
    def global_camera_info():
        return [{"Model": "imx219", "Num": number} for number in range(_settings().get("cameras", 1000))]

    def __init__(self, camera_num=0):
        if camera_num >= len(self.global_camera_info()):
            raise RuntimeError(f"No camera number {camera_num} found")
        self._owner = os.open(_folder(), os.O_RDONLY)
        try:
            fcntl.flock(self._owner, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            os.close(self._owner)
            raise RuntimeError("Camera __init__ sequence did not complete.") from error
        self._settings = _settings()
        names = ["FrameDurationLimits", "ExposureTime", "AnalogueGain", "ScalerCrop"]
        names += ["AeFlickerMode", "AeFlickerPeriod"]
        names += ["AfMode", "AfRange", "AfTrigger", "LensPosition"] if "sharp_at" in _settings() else []
        names += [] if self._settings.get("mono") else ["AwbEnable", "ColourGains"]
        names += ["ScalerCrops"] if self._settings.get("pi5") else []
        self.camera_controls = dict.fromkeys(names)
        self.sensor_modes = [{"format": "MJPEG"}] if self._settings.get("usb") else MODES
        self._controls, self._jobs, self._started, self._taken = {}, 0, None, -1
        self._lens = 1.0

    def create_preview_configuration(self, main=None, controls=None, sensor=None):
        main = {"format": "XBGR8888", "size": (640, 480), **(main or {})}
        main["size"] = tuple(side - side % 2 for side in main["size"])
        return {"main": main, "controls": controls or {}, "sensor": sensor or {}}

    def configure(self, camera_config):
        main = camera_config["main"]
        assert main["format"] == "YUV420"
        step = 128 if self._settings.get("pi5") else 64
        self._config = {**camera_config, "main": {**main, "stride": -(-main["size"][0] // step) * step}}
        wanted = camera_config["sensor"].get("output_size", main["size"])
        self._mode = next(mode for mode in MODES if mode["size"][0] >= wanted[0])
        left, top, width, height = self._mode["crop_limits"]
        scale = min(width / main["size"][0], height / main["size"][1])
        across, down = main["size"][0] * scale, main["size"][1] * scale
        crop = (left + (width - across) / 2, top + (height - down) / 2, across, down)
        self._controls = {"ScalerCrops": [crop]} if self._settings.get("pi5") else {"ScalerCrop": crop}
        _log(mode=self._mode["size"])
        self.set_controls(camera_config["controls"])

    def camera_configuration(self):
        return self._config

    def set_controls(self, controls):
        for name in controls.keys() - self.camera_controls.keys():
            raise RuntimeError(f"Control {name} is not advertised by libcamera")
        self._controls.update(controls)
        _log(**controls)
        if self._controls.get("AfMode", 0) == 0:
            self._lens = controls.get("LensPosition", self._lens)
        else:
            self._lens = _settings()["sharp_at"] or self._lens
        _log(lens=self._lens)

    def autofocus_cycle(self, wait=None):
        self.set_controls({"AfMode": 1, "AfTrigger": 0})
        self._next_frame(wait)
        return bool(_settings()["sharp_at"])

    def start(self):
        self._started = time.monotonic()

    def _next_frame(self, wait):
        """Only the last completed frame is kept for whoever asks next."""
        self._jobs += 1
        if self._taken >= self._settings.get("stall_after", float("inf")):
            time.sleep(3600 if wait in (None, True) and not isinstance(wait, float) else wait)
            raise TimeoutError
        period = self._controls["FrameDurationLimits"][0] / 1e6
        self._taken = max(self._taken + 1, int((time.monotonic() - self._started) / period))
        time.sleep(max(0, self._started + self._taken * period - time.monotonic()))
        self._jobs -= 1

    def capture_metadata(self, wait=None):
        self._next_frame(wait)
        colour = {} if self._settings.get("mono") else {"ColourGains": (1.75, 1.5)}
        lens = {"LensPosition": self._lens} if "AfMode" in self.camera_controls else {}
        microseconds = self._controls.get("ExposureTime") or _settings().get("needs_microseconds", 8333)
        return {"ExposureTime": microseconds, "AnalogueGain": 2.0, "DigitalGain": 1.25, **colour, **lens}

    def capture_array(self, name="main", wait=None):
        self._next_frame(wait)
        (width, height), stride = self._config[name]["size"], self._config[name]["stride"]
        left, top, across, down = self._controls.get("ScalerCrops", [self._controls.get("ScalerCrop")])[0]
        with Image.open(_folder() / "scene.png") as scene:
            box = np.array([left, top, left + across, top + down]) / (SENSOR * 2) * (scene.size * 2)
            y, *chroma = scene.resize((width, height), box=tuple(box)).convert("YCbCr").split()
        planes = [np.pad(y, ((0, 0), (0, stride - width)))]
        planes += [np.pad(plane.reduce(2), ((0, 0), (0, (stride - width) // 2))) for plane in chroma]
        return np.concatenate([plane.ravel() for plane in planes]).reshape(height * 3 // 2, stride)

    def cancel_all_and_flush(self):
        self._jobs = 0

    def close(self):
        assert not self._jobs, "the real one waits here for ever"
        os.close(self._owner)
        _log(closed=True)
