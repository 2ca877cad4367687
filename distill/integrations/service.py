"""The web service's routes: UDPipe's REST protocol, and a page to try a parser on."""

import email.policy
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import parse_qsl

import anyio
from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse

from distill.base.errors import InputError
from distill.integrations.trial_page import trial_page
from distill.integrations.udpipe_protocol import Served, choose, process, written_as

_METHODS = ["GET", "POST"]
_ACKNOWLEDGEMENTS = ["https://universaldependencies.org/"]
_MOST_PARAMETERS = 50
_PAGE_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"


def make_app(served: Sequence[Served], max_request: float, *, n_at_once: int) -> FastAPI:
    app = FastAPI(openapi_url=None)
    app.add_middleware(CORSMiddleware, allow_origins=["*"], allow_methods=_METHODS)
    at_once = anyio.CapacityLimiter(n_at_once)  # more would take memory and gain no time

    async def answer(request: Request, work: Callable[[dict[str, str]], Response]) -> Response:
        try:
            query, kind = request.scope["query_string"], request.headers.get("content-type", "")
            body = await _body(request, max_request)
            return await anyio.to_thread.run_sync(
                lambda: work(_parameters(query, body, kind)), limiter=at_once
            )
        except InputError as error:
            return PlainTextResponse(f"{error}\n", 400)
        except HTTPException as error:
            return PlainTextResponse(f"{error.detail}\n", error.status_code)

    def processed(parameters: dict[str, str]) -> Response:
        model = choose(served, parameters.get("model", ""))
        result = written_as(process(model.parser, parameters), parameters.get("output", "conllu"))
        fields = {"model": model.name, "acknowledgements": _ACKNOWLEDGEMENTS, "result": result}
        return JSONResponse(fields)

    def page(parameters: dict[str, str]) -> Response:
        model, text = choose(served, parameters.get("model", "")), parameters.get("data", "")
        html = trial_page([one.name for one in served], model.name, text, model.parser.parse(text))
        return HTMLResponse(html, headers={"Content-Security-Policy": _PAGE_POLICY})

    @app.api_route("/models", methods=_METHODS)
    async def list_models() -> dict[str, Any]:
        steps = {one.name: ["tokenizer", "tagger", "parser"] for one in served}
        return {"models": steps, "default_model": served[0].name}

    @app.api_route("/process", methods=_METHODS)
    async def process_data(request: Request) -> Response:
        return await answer(request, processed)

    @app.api_route("/", methods=_METHODS)
    async def show_page(request: Request) -> Response:
        return await answer(request, page)

    return app


async def _body(request: Request, max_mib: float) -> bytes:
    """The excess is read and dropped, or a client that is still sending would miss the answer."""
    parts, size = [], 0
    async for part in request.stream():
        size += len(part)
        if size <= max_mib * 2**20:
            parts.append(part)
    if size > max_mib * 2**20:
        raise HTTPException(413, f"the request is over {max_mib:g} MiB; send the text in parts")
    return b"".join(parts)


def _parameters(query: bytes, body: bytes, content_type: str) -> dict[str, str]:
    """Starlette's forms would read the raw UTF-8 of `curl --data` as Latin-1."""

    def pairs(encoded: bytes) -> list[tuple[str, str]]:
        return parse_qsl(encoded.decode(), True, errors="strict", max_num_fields=_MOST_PARAMETERS)

    try:
        if not content_type.lower().startswith("multipart/"):
            return dict(pairs(query) + pairs(body))
        header = f"Content-Type: {content_type}\r\n\r\n".encode("latin-1")
        message: Any = email.message_from_bytes(header + body, policy=email.policy.HTTP)
        return dict(pairs(query)) | {
            part.get_param("name", header="content-disposition"): content.decode()
            for part in message.iter_parts()
            if (content := part.get_payload(decode=True)) is not None
        }
    except UnicodeDecodeError:
        raise InputError("the request is not valid UTF-8") from None
    except ValueError:
        raise InputError("the request has too many parameters; write & in text as %26") from None
