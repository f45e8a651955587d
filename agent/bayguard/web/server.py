"""The routes. None of them can change anything."""

import asyncio
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler

from bayguard import trends
from bayguard.addresses import is_loopback
from bayguard.web import metrics
from bayguard.web.feed import Feed

STATIC = Path(__file__).parent / "static"
SPANS_H = ("6", "24", "168", "720")
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data:",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}


def application(feed: Feed, state_dir: Path, address: str) -> web.Application:
    reader, turn = ThreadPoolExecutor(1), asyncio.Lock()

    @web.middleware
    async def guarded(request: web.Request, handler: Handler) -> web.StreamResponse:
        """On loopback it answers to no other name, which another site could point here."""
        if is_loopback(address) and not is_loopback(request.url.host or ""):
            raise web.HTTPMisdirectedRequest(text="Ask for localhost or 127.0.0.1\n")
        response = await handler(request)
        response.headers.update(HEADERS)
        return response

    def require_fresh() -> None:
        if not feed.fresh:
            raise web.HTTPServiceUnavailable(text="The decision loop is not running\n")

    async def page(_: web.Request) -> web.StreamResponse:
        return web.FileResponse(STATIC / "index.html")

    async def health(_: web.Request) -> web.Response:
        require_fresh()
        return web.Response(text="ok\n")

    async def state(_: web.Request) -> web.Response:
        require_fresh()
        return web.Response(body=feed.status_json, content_type="application/json")

    async def exposition(_: web.Request) -> web.Response:
        return web.Response(body=metrics.text(feed), headers={"Content-Type": metrics.CONTENT_TYPE})

    async def trend(request: web.Request) -> web.Response:
        require_fresh()
        name, hours = request.match_info["breaker"], request.query.get("hours", "24")
        if name not in feed.status["breakers"] or hours not in SPANS_H:
            raise web.HTTPNotFound
        since_s = feed.status["now_s"] - 3600 * int(hours)
        try:
            async with turn:
                rows = await asyncio.wrap_future(
                    reader.submit(trends.recent, state_dir, name, since_s)
                )
        except sqlite3.Error:  # the agent raises the alarm
            rows = []
        return web.json_response({"history": rows, "outlook": feed.outlooks.get(name, [])})

    app = web.Application(middlewares=[guarded])
    routes = {"/": page, "/healthz": health, "/state.json": state, "/metrics": exposition}
    app.add_routes([web.get(path, handler) for path, handler in routes.items()])
    app.add_routes([web.get("/trends/{breaker}", trend), web.static("/static", STATIC)])
    return app
