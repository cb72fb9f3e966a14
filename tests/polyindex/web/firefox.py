"""A stock Firefox, driven through Marionette, its own WebDriver protocol. Playwright needs a patched one."""

import json
import shutil
import socket
import subprocess
from contextlib import contextmanager

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")
_PREFERENCES = {"marionette.port": 0, "network.dns.disabled": True, "remote.log.level": "Info"}
_PATIENCE = 60_000  # milliseconds


class Firefox:
    def __init__(self, stream):
        self._stream = stream
        self._receive()  # a greeting
        self.call("NewSession", timeouts={"implicit": _PATIENCE, "script": _PATIENCE})

    def _receive(self):
        size = b"".join(iter(lambda: self._stream.read(1) or b":", b":"))
        return json.loads(self._stream.read(int(size)))

    def call(self, command, **parameters):
        message = json.dumps([0, 1, f"WebDriver:{command}", parameters]).encode()
        self._stream.write(b"%d:%s" % (len(message), message))
        self._stream.flush()
        _, _, error, result = self._receive()
        assert not error, error
        return result.get("value") if isinstance(result, dict) else result

    def find(self, selector):
        """The first such element, once there is one. A selector that starts with / is XPath."""
        return self.call(
            "FindElement", using="xpath" if selector[0] == "/" else "css selector", value=selector
        )

    def click(self, selector):
        [element] = self.find(selector).values()
        self.call("ElementClick", id=element)

    def type(self, selector, text):
        [element] = self.find(selector).values()
        self.call("ElementSendKeys", id=element, text=text)

    def drag(self, selector, start, end):
        """Between two offsets from an element's middle."""
        origin = self.find(selector)
        first, last = ({"type": "pointerMove", "origin": origin, "x": x, "y": y} for x, y in (start, end))
        moves = [first, {"type": "pointerDown", "button": 0}, last, {"type": "pointerUp", "button": 0}]
        self.call("PerformActions", actions=[{"type": "pointer", "id": "mouse", "actions": moves}])

    def evaluate(self, expression):
        return self.call("ExecuteScript", script=f"return {expression}", args=[])


@contextmanager
def open_firefox(profile):
    """Yield a headless Firefox, with an empty folder for its profile."""
    lines = (f"user_pref({json.dumps(name)}, {json.dumps(value)});\n" for name, value in _PREFERENCES.items())
    (profile / "user.js").write_text("".join(lines))
    command = [FIREFOX, "--headless", "--marionette", "--no-remote", "--profile", str(profile)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            port = next(line for line in process.stdout if "Listening on port" in line).split()[-1]
            with socket.create_connection(("127.0.0.1", int(port)), timeout=120) as link:
                yield Firefox(link.makefile("rwb"))
        finally:
            process.terminate()
