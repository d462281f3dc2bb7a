"""A stream's address, and keeping its password out of messages and of the process list."""

import os
import re
from urllib.parse import quote

from edge.errors import UsageError

SCHEMES = ("rtsp", "rtsps", "rtmp", "rtmps", "http", "https", "srt", "tcp", "udp", "rtp")
PASSWORD_VARIABLE = "EDGE_CAMERA_PASSWORD"


def checked_url(url: str) -> str:
    """The address with its scheme in lower case, if that is a stream's."""
    scheme, _, rest = url.partition("://")
    if scheme.lower() not in SCHEMES:
        raise UsageError(f"A stream's address starts with one of {', '.join(SCHEMES)}, not {scheme}.")
    return f"{scheme.lower()}://{rest}"


def with_password(url: str) -> str:
    """The address with the environment's password, if it names a user and gives none."""
    user, password = re.match(r"\w+://[^:/?#]+(?=@[^@]*$)", url), os.environ.get(PASSWORD_VARIABLE)
    return f"{user[0]}:{quote(os.fsencode(password), safe='')}{url[user.end() :]}" if user and password else url


def public_name(url: str) -> str:
    """A URL's scheme and host. Cameras take passwords before the host, in the path and in the query."""
    scheme, _, rest = url.partition("://")
    user, _, after = rest.rpartition("@")
    # With one of these before the @, there is no telling a password from a path.
    host = "..." if re.search("[/?#]", user) else re.split("[/?#;&]", after)[0]
    return f"{scheme}://{host}"


def without_secrets(text: str, url: str) -> str:
    """Text with no URL in it, and no word of the private parts of this one."""
    name = public_name(url)
    private = set(re.findall(r"\w+", url)) - set(re.findall(r"\w+", name))
    text = re.sub(r"\w+://\S*", "the address", text.replace(f"{url}: ", "").replace(url, "the address"))
    return re.sub(r"\w+", lambda word: "..." if word[0] in private else word[0], text)
