"""An endpoint that pages through orders.

Run it with `SEARCH_URL=http://localhost:9200 uvicorn fastapi_paging:app`.
"""

import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated

from fastapi import FastAPI, HTTPException, Query, Request
from opensearchpy import AsyncOpenSearch

import tiebreak


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with AsyncOpenSearch(os.environ["SEARCH_URL"]) as client:
        app.state.orders = tiebreak.AsyncPager(
            client,
            os.environ.get("SEARCH_INDEX", "orders"),
            {"sort": [{"total": "desc"}]},
            secret=os.environ.get("TIEBREAK_CURSOR_SECRET") or None,
        )
        yield


app = FastAPI(lifespan=lifespan)


@app.get("/orders")
async def orders(
    request: Request, size: Annotated[int, Query(ge=1, le=100)] = 20, cursor: str | None = None
) -> tiebreak.Page:
    pager: tiebreak.AsyncPager = request.app.state.orders
    try:
        return await pager.page(size, cursor)
    except tiebreak.CursorError as error:
        raise HTTPException(400, str(error)) from error
