"""The page's server. It answers only its own page, on loopback, and only with the token."""

import json
import secrets
import socket
import threading
import zlib
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any

import uvicorn
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.middleware.base import BaseHTTPMiddleware
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from ensemble_eval.errors import InputError
from ensemble_eval.labels.page.session import AnnotationSession, RefusedError
from ensemble_eval.messages import Tell

_LOOPBACK = "127.0.0.1"
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_NO_TOKEN = "This address is not the current one. Open the one that the terminal shows."
# An error's own words may name a model or a path, so they go to the terminal alone.
_FAILURES = {
    "/": "The run cannot be read.",
    "/label": "The run cannot be written.",
    "/narrowing": "The intervals could not be worked out.",
    "/gate": "The gap could not be worked out.",
    "/round": "No further round could be picked.",
}


def listen(port: int | None, whose: str) -> socket.socket:
    """A socket on this port or, with none, on the usual one of ``whose`` if that is free.

    A browser keeps unsent labels by port, so a command that is started again asks for the same.
    """
    if port is None:
        with suppress(OSError):
            return socket.create_server(
                (_LOOPBACK, 20_000 + zlib.crc32(ascii(whose).encode()) % 10_000)
            )
    try:
        return socket.create_server((_LOOPBACK, port or 0))
    except OSError as error:
        raise InputError(
            f"--port {port} cannot be used: {str(error.strerror).partition(' (')[0]}. "
            "Give another port, or leave the option out."
        ) from error


def serve(session: AnnotationSession, listener: socket.socket, ready: Tell, warn: Tell) -> None:
    """Serve until Finish or Ctrl-C. ``ready`` is given the address."""
    token = secrets.token_urlsafe(24)

    def stop() -> None:
        server.should_exit = True

    app = _application(session, token, stop, warn)
    server = uvicorn.Server(uvicorn.Config(app, log_config=None, access_log=False, ws="none"))
    with suppress(KeyboardInterrupt):
        ready(f"http://{_LOOPBACK}:{listener.getsockname()[1]}/?token={token}")
        server.run([listener])


def _application(
    session: AnnotationSession, token: str, stop: Callable[[], None], warn: Tell
) -> Starlette:
    """The handlers use the run on the server's one thread, so labels are stored in order."""
    one_fit = threading.Lock()

    async def guard(request: Request, answer: Callable[[Request], Awaitable[Response]]) -> Response:
        try:
            _check_sender(request, token)
            response = await answer(request)
        except PermissionError as error:
            response = PlainTextResponse(str(error), 403)
        response.headers.update(_HEADERS)
        return response

    async def failed(request: Request, error: Exception) -> Response:
        if isinstance(error, RefusedError):
            return PlainTextResponse(str(error), 400)
        warn(str(error))
        return PlainTextResponse(f"{_FAILURES[request.url.path]} The terminal says why.", 503)

    async def page(_: Request) -> Response:
        return HTMLResponse(session.page())

    async def label(request: Request) -> Response:
        said = await _body(request, "ticket", "label")
        session.label(said["ticket"], said["label"], said.get("note", ""))
        return JSONResponse({})

    def fit() -> dict[str, Any]:
        with one_fit:
            return session.narrowing(session.run.path, session.picks, session.rater)

    async def narrowing(_: Request) -> Response:
        return JSONResponse(await run_in_threadpool(fit))

    def test() -> dict[str, Any]:
        if session.gate is None:
            raise RefusedError("These rows were not picked for a gap.")
        with one_fit:
            return session.gate()

    async def gate(_: Request) -> Response:
        return JSONResponse(await run_in_threadpool(test))

    async def next_round(request: Request) -> Response:
        said = await _body(request, "budget", "after")
        session.next_round(said["budget"], said["after"])
        return JSONResponse({})

    async def finish(request: Request) -> Response:
        session.ended = (await _body(request)).get("ended") is True
        stop()
        return JSONResponse({})

    posts = {
        "/label": label,
        "/narrowing": narrowing,
        "/gate": gate,
        "/round": next_round,
        "/finish": finish,
    }
    return Starlette(
        routes=[Route("/", page), *(Route(at, to, methods=["POST"]) for at, to in posts.items())],
        middleware=[Middleware(BaseHTTPMiddleware, dispatch=guard)],
        exception_handlers=dict.fromkeys((RefusedError, InputError, OSError), failed),
    )


def _check_sender(request: Request, token: str) -> None:
    # The port is left open, since an SSH tunnel may end on another.
    host = request.headers.get("host", "")
    name, _, port = host.partition(":")
    if name not in (_LOOPBACK, "localhost") or not (port or "80").isdigit():
        raise PermissionError(f"This page is served only as {_LOOPBACK} or localhost.")
    if request.headers.get("origin", f"http://{host}") != f"http://{host}":
        raise PermissionError("Other pages may not use this server.")
    if not secrets.compare_digest(request.query_params.get("token", "").encode(), token.encode()):
        raise PermissionError(_NO_TOKEN)


async def _body(request: Request, *needed: str) -> dict[str, Any]:
    with suppress(ValueError, RecursionError):
        said = json.loads(await request.body(), parse_int=float)
        if isinstance(said, dict) and said.keys() >= set(needed):
            return said
    raise RefusedError(f"The request must be a JSON object with {' and '.join(needed)}.")
