"""What the server refuses before a route sees it: other sites' pages, and large uploads."""

from collections.abc import Iterable
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from corpus_tools.limits import MEGABYTE
from polyindex.web.settings import SETTINGS

_LOOPBACK = ("localhost", "127.0.0.1", "::1")
_HEADERS = [
    (b"content-security-policy", b"default-src 'self'; base-uri 'none'; frame-ancestors 'none'"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-cache"),
]


class Guard:
    """Refuses a request whose Host is not one of `hosts`, or that another site's page sent.

    A foreign name that resolves to this machine would otherwise let that site read the collection.
    With ``0.0.0.0`` or ``::`` among `hosts`, every numeric address passes, as no site can pose as one.
    """

    def __init__(self, app: ASGIApp, hosts: Iterable[str]) -> None:
        self._app, self._hosts = app, {host.lower().strip("[]") for host in (*_LOOPBACK, *hosts)}
        self._any_address = not self._hosts.isdisjoint(("0.0.0.0", "::"))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
            await send(message)

        refusal = self._refusal(Headers(scope=scope), scope["path"]) if scope["type"] == "http" else None
        await (refusal or self._app)(scope, _limited(receive), send_guarded)

    def _refusal(self, headers: Headers, path: str) -> JSONResponse | None:
        host = headers.get("host", "")
        if not self._is_ours(host):
            return JSONResponse({"detail": f"unknown host '{host}': serve it with --allow-host"}, 400)
        is_foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
        is_followed_link = headers.get("sec-fetch-dest") == "document"
        if path.startswith("/api/") and is_foreign and not is_followed_link:
            return JSONResponse({"detail": "other sites' pages may not use this API"}, 403)
        return None

    def _is_ours(self, host: str) -> bool:
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._hosts or (self._any_address and bool(ip_address(name)))
        except ValueError:
            return False


def _limited(receive: Receive) -> Receive:
    """Count a body as it arrives, since its declared length may be missing or false."""
    size, limit = 0, SETTINGS.max_upload_megabytes

    async def receive_counted() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > limit * MEGABYTE:
            raise HTTPException(413, f"the upload is too large (the limit is {limit} MB)")
        return message

    return receive_counted
