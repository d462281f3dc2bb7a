"""A running `edge-query serve`, and a camera for it that shows what a test chooses."""

import functools
import http.client
import json
import re
import select
import subprocess
import threading
import urllib.parse
from collections import deque
from contextlib import suppress
from typing import NamedTuple

from PIL import Image

from tests.edge.footage import jpeg, wait_until
from tests.support import command, rig_shot


class Reply(NamedTuple):
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Served(subprocess.Popen):
    """On a free port of loopback. It is stopped at the end of its block, and must end cleanly."""

    def __init__(self, *arguments, port=0, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        super().__init__(command("edge-query", "serve", *arguments, "--port", port), bufsize=0, **pipes, **options)
        assert select.select([self.stdout], [], [], 60)[0], "no link came"
        found = re.search(r"http://\S+", self.stdout.readline().decode())
        assert found, self.stderr.read().decode()
        self.link, self.port = found[0], urllib.parse.urlsplit(found[0]).port
        self._picture, self._camera = None, threading.Thread(target=self._film, daemon=True)
        self._ended, self._queued, self.token = threading.Event(), deque(), self.link.partition("token=")[2]
        self.headers = {"Authorization": f"Bearer {self.token}"}

    def ask(self, method, path, body=None, headers=(), **query):
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=60)
        body = json.dumps(body) if isinstance(body, dict | list) else body
        connection.request(method, f"{path}?{urllib.parse.urlencode(query)}", body, self.headers | dict(headers))
        response = connection.getresponse()
        reply = Reply(response.status, response.headers, response.read())
        connection.close()
        return reply

    def get(self, path, /, **query):
        reply = self.ask("GET", f"/api/{path}", **query)
        assert reply.status == 200, reply.body
        return reply.json if reply.headers.get_content_type() == "application/json" else reply.body

    def post(self, path, body=None, /, **query):
        reply = self.ask("POST", f"/api/{path}", body, **query)
        assert reply.status == 200, reply.body
        return reply.json

    def refusal(self, path, body=None, /, **query):
        reply = self.ask("POST", f"/api/{path}", body, **query)
        assert 400 <= reply.status < 500, reply.body
        return reply.json["error"]

    def labels(self):
        return {each["label"]: each["entries"] for each in self.get("gallery")["labels"]}

    def show(self, picture):
        """With `--source -`: send this JPEG again and again, and wait until it has been answered."""
        self._picture = picture
        if self._camera.ident is None:
            self._camera.start()
        first = wait_until(lambda: self.get("state").get("frame"))
        wait_until(lambda: self.get("state").get("frame", 0) > first + 3)

    def play(self, pictures):
        """Send each once, and then stay on the last."""
        self._queued.extend(pictures)
        wait_until(lambda: not self._queued, 120)

    def _film(self):
        with suppress(OSError, ValueError):
            while not self._ended.wait(0.04):
                self._picture = self._queued.popleft() if self._queued else self._picture
                self.stdin.write(self._picture)

    def unplug(self):
        self._ended.set()
        self._camera.join()
        self.stdin.close()

    def __exit__(self, kind, *details):
        self._ended.set()
        self.terminate()
        try:
            status, self.notes = self.wait(30), self.stderr.read().decode()
        finally:
            self.kill()
            super().__exit__(kind, *details)
        assert kind or (status == 0 and "Traceback" not in self.notes and "failed:" not in self.notes), self.notes


@functools.cache
def shot(seed, number=0):
    """A fixed camera's JPEG, with thing `seed` in it or with nothing."""
    return jpeg(Image.fromarray(rig_shot(seed, number)))
