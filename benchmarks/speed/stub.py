"""The service that H calls. Argument: its port."""

import sys

from aiohttp import web


async def add_one(request: web.Request) -> web.Response:
    return web.json_response(int(await request.text()) + 1)


if __name__ == "__main__":
    app = web.Application()
    app.router.add_post("/add", add_one)
    web.run_app(app, host="127.0.0.1", port=int(sys.argv[1]), access_log=None, print=None)
