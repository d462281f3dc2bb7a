"""GStreamer's RTSP server on loopback, which sends H.265 frames as a camera would. Debian's own Python runs it.

Its arguments are a folder of 0.h265, 1.h265 and so on, a port, or 0 for any, and perhaps a password for the user
admin. It prints the port that it has.
"""

import itertools
import sys
from pathlib import Path

import gi

gi.require_version("Gst", "1.0")
gi.require_version("GstRtspServer", "1.0")
from gi.repository import GLib, Gst, GstRtspServer  # noqa: E402

FRAMES = [path.read_bytes() for path in sorted(Path(sys.argv[1]).glob("*.h265"), key=lambda path: int(path.stem))]


def play(factory, media):
    """Each client gets the frames from the first, round and round, at 25 a second."""
    numbers = itertools.count()

    def push(source, length):
        number = next(numbers)
        buffer = Gst.Buffer.new_wrapped(FRAMES[number % len(FRAMES)])
        buffer.pts = buffer.dts = number * Gst.SECOND // 25
        source.emit("push-buffer", buffer)

    media.get_element().get_by_name("camera").connect("need-data", push)


Gst.init(None)
factory = GstRtspServer.RTSPMediaFactory()
factory.set_launch(
    "( appsrc name=camera format=time caps=video/x-h265,stream-format=byte-stream,alignment=au ! rtph265pay name=pay0 )"
)
factory.connect("media-configure", play)
server = GstRtspServer.RTSPServer(address="127.0.0.1", service=sys.argv[2])
if password := "".join(sys.argv[3:]):
    token, permissions, auth = GstRtspServer.RTSPToken(), GstRtspServer.RTSPPermissions(), GstRtspServer.RTSPAuth()
    token.set_string("media.factory.role", "viewer")
    for permission in "access", "construct":
        permissions.add_permission_for_role("viewer", f"media.factory.{permission}", True)
    factory.set_permissions(permissions)
    auth.add_basic(GstRtspServer.RTSPAuth.make_basic("admin", password), token)
    server.set_auth(auth)
server.get_mount_points().add_factory("/camera", factory)
server.attach(None)
print(server.get_bound_port(), flush=True)
GLib.MainLoop().run()
