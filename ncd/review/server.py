"""Serving the page on loopback. Every address starts with a token, which only the user's own browser is given."""

import json
import secrets
import signal
import socket
from collections.abc import Awaitable, Callable
from typing import Annotated, Any

import uvicorn
from fastapi import APIRouter, Body, FastAPI, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.telemetry import TelemetryConfig

from ncd.errors import NcdError
from ncd.methods.open_world.sorting import one_thread
from ncd.review.acts import Act
from ncd.review.footage import NotFoundError
from ncd.review.page import page_html
from ncd.review.pictures import preview
from ncd.review.playback import encoded, piece_edges
from ncd.review.queries import ClipQuery, Review
from ncd.video.process import Segment

HOST = "127.0.0.1"
HEADERS = {
    "X-Content-Type-Options": "nosniff",
    "X-Frame-Options": "DENY",
    "Referrer-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
}
# A key is a hash of the content, so its pictures never change.
KEEP = {"Cache-Control": "private, max-age=86400, immutable"}


class Data(JSONResponse):
    def render(self, content: Any) -> bytes:
        # Escaped, because a folder's name need not be valid text.
        return json.dumps(content, separators=(",", ":")).encode()


def serve(review: Review, port: int, announce: Callable[[str], None]) -> None:
    """Until Ctrl-C. Port 0 takes any free one. `announce` is given the page's address."""
    token = secrets.token_urlsafe(24)
    try:
        listener = socket.create_server((HOST, port))
    except OSError as error:
        raise NcdError(f"port {port} cannot be used ({error.strerror}); choose another with --port") from None
    with listener, one_thread():
        config = uvicorn.Config(create_app(review, token), log_level="warning", timeout_graceful_shutdown=2)
        announce(f"http://{HOST}:{listener.getsockname()[1]}/{token}/")
        # uvicorn catches Ctrl-C, and afterwards passes it on. Here it is the way to stop, and no error.
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        uvicorn.Server(config).run([listener])


def create_app(review: Review, token: str) -> FastAPI:
    # FastAPI would otherwise export each request, token and all, wherever the environment sets up OpenTelemetry.
    silence: TelemetryConfig = {"tracing": False, "metrics": False, "logs": False, "auto_configure": False}
    app = FastAPI(openapi_url=None, telemetry=silence)

    @app.middleware("http")
    async def guard(request: Request, respond: Callable[[Request], Awaitable[Response]]) -> Response:
        is_ours = _is_ours(request, token)
        response = await respond(request) if is_ours else _error("open the address that `ncd review` printed", 403)
        response.headers.update({"Cache-Control": response.headers.get("Cache-Control", "no-store")} | HEADERS)
        return response

    @app.exception_handler(NcdError)
    @app.exception_handler(OSError)
    def refuse(_: Request, error: Exception) -> Response:
        return _error(str(error), 404 if isinstance(error, NotFoundError) else 400)

    @app.exception_handler(RequestValidationError)
    def refuse_shape(_: Request, error: RequestValidationError) -> Response:
        first = error.errors()[0]
        return _error(f"{first['loc'][-1]}: {first['msg']}", 422)

    for routes in (_page_routes(review), _media_routes(review)):
        app.include_router(routes, prefix=f"/{token}")
    return app


def _is_ours(request: Request, token: str) -> bool:
    """Another site can reach loopback through a name of its own, or post a form to it. Any port may be forwarded."""
    host, origin = request.headers.get("host", ""), request.headers.get("origin")
    return (
        host.partition(":")[0] in (HOST, "localhost")
        and (origin == f"http://{host}" or (origin is None and request.method == "GET"))
        and secrets.compare_digest(request.scope["raw_path"][1:].partition(b"/")[0], token.encode())
    )


def _error(message: str, status: int) -> Response:
    return Data({"error": message}, status)


def _page_routes(review: Review) -> APIRouter:
    routes, html = APIRouter(), page_html()

    @routes.get("/")
    def page() -> Response:
        return HTMLResponse(html)

    @routes.get("/api/state")
    def state() -> Response:
        return Data(review.state())

    @routes.get("/api/clips")
    def clips(query: Annotated[ClipQuery, Query()]) -> Response:
        return Data(review.clips(query))

    @routes.get("/api/sample")
    def sample(q: str) -> Response:
        return Data(review.board.sample(q))

    @routes.get("/api/next")
    def next_clips() -> Response:
        return Data(review.board.next_clips())

    @routes.get("/api/map")
    def points() -> Response:
        return Data(review.board.map())

    @routes.get("/api/estimates")
    def estimates() -> Response:
        return Data(review.board.estimates)

    @routes.get("/api/suggestions")
    def suggestions() -> Response:
        # The page works without them, and says why there are none.
        try:
            return Data({"names": review.phrases.suggestions(review.board)})
        except NcdError as error:
            return Data({"names": {}, "reason": str(error)})

    @routes.get("/api/recordings")
    def recordings() -> Response:
        return Data(review.timelines.overview(review.session.current()))

    @routes.post("/api/act")
    def act(act: Act) -> Response:
        with review.session.lock:
            review.session.act(act)
            return Data(review.state())

    @routes.post("/api/undo")
    def undo(revision: Annotated[int, Body(embed=True)]) -> Response:
        with review.session.lock:
            review.session.undo(revision)
            return Data(review.state())

    return routes


def _media_routes(review: Review) -> APIRouter:
    routes, footage = APIRouter(), review.session.footage

    @routes.get("/media/{key}/preview")
    def picture(key: str) -> Response:
        return Response(preview(footage, key), headers=KEEP, media_type="image/jpeg")

    @routes.get("/media/{key}/pieces")
    def pieces(key: str) -> Response:
        return Data(piece_edges(footage.segment(key)))

    @routes.get("/media/{key}/pieces/{number}")
    def piece(key: str, number: int) -> Response:
        edges = piece_edges(segment := footage.segment(key))
        if number not in range(len(edges) - 1):
            raise NotFoundError("the video has no such piece")
        return Response(encoded(Segment(segment.path, *edges[number : number + 2])), media_type="video/mp4")

    return routes
