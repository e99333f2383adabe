"""ASGI middleware that admits only the browsers that have opened the link with the token."""

import secrets

from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send
from starlette.websockets import WebSocketClose

TOKEN_PARAMETER = "token"
_COOKIE_MAX_AGE_SECONDS = 30 * 24 * 3600
_DENIED_MESSAGE = (
    "This app needs an access token. Open the link that `dman app` printed when it started, or "
    "ask whoever runs it for that link."
)


class AccessTokenMiddleware:
    """Guards every HTTP request and WebSocket. It exchanges the link's token for a cookie."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        """Pass the request to the app, redirect it to its URL without the token, or deny it."""
        handler = self._app if scope["type"] == "lifespan" else self._select_handler(scope)
        await handler(scope, receive, send)

    def _select_handler(self, scope: Scope) -> ASGIApp:
        connection, is_http = HTTPConnection(scope), scope["type"] == "http"
        cookie_name = f"dman-token-{scope['server'][1]}"  # a host's ports share their cookies
        if is_http and self._is_valid(connection.query_params.get(TOKEN_PARAMETER, "")):
            return self._build_redirect(scope, cookie_name)
        if self._is_valid(connection.cookies.get(cookie_name, "")):
            return self._app
        return PlainTextResponse(_DENIED_MESSAGE, 403) if is_http else WebSocketClose()

    def _is_valid(self, token: str) -> bool:
        return secrets.compare_digest(token.encode(), self._token.encode())

    def _build_redirect(self, scope: Scope, cookie_name: str) -> Response:
        response = RedirectResponse("/" + scope["path"].lstrip("/"))  # "//name" is another host
        is_https = scope["scheme"] == "https"
        response.set_cookie(
            cookie_name, self._token, _COOKIE_MAX_AGE_SECONDS, secure=is_https, httponly=True
        )
        return response
