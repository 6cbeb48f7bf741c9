"""Programs that reach the gateway on loopback."""

import asyncio
import gzip
import json
import os
import zlib
from compression import zstd

import aiohttp
import pytest

from harness.models.meter import Meter
from harness.transcripts.transcript import Tokens
from tests.support.gateway import PROTOCOLS, call, in_loop, open_gateway, post, request_for
from tests.support.model_server import SPENT_QUOTA, Cut, Delay, HttpError, Junk, in_turn

LONG = "a long answer, " * 40


def session_for(access):
    return aiohttp.ClientSession(headers={"x-api-key": access.token})


@in_loop
async def test_the_openai_sdk_works_unchanged(model):
    import openai

    meter = Meter()
    async with open_gateway() as gateway, gateway.admit(meter) as access:
        url, key = access.env["OPENAI_BASE_URL"], access.env["OPENAI_API_KEY"]
        async with openai.AsyncOpenAI(base_url=url, api_key=key) as client:
            chat = {"model": "gpt-4o-mini", "messages": [{"role": "user", "content": LONG}]}
            whole = await client.chat.completions.create(**chat)
            chunks = await client.chat.completions.create(**chat, stream=True)
            streamed = "".join([chunk.choices[0].delta.content or "" async for chunk in chunks])
            response = await client.responses.create(model="gpt-4o-mini", input=LONG)
            vectors = await client.embeddings.create(model="text-embedding-3-small", input="a")
            model.script = lambda _: HttpError(400, "too long")
            with pytest.raises(openai.BadRequestError, match="too long"):
                await client.chat.completions.create(**chat)
    assert whole.choices[0].message.content == streamed == response.output_text == LONG
    assert vectors.data[0].embedding == [0.5, 0.25]
    assert (meter.paid_calls, meter.tokens) == (4, Tokens(input=400, output=30))


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("protocol", PROTOCOLS)
@in_loop
async def test_the_real_key_is_added_on_the_way_and_faults_are_retried_unseen(
    model, protocol, stream
):
    early_error = 'data: {"type": "error", "error": {"type": "overloaded_error"}}\n\n'
    model.script = in_turn(HttpError(529), Junk(), Junk(early_error, "text/event-stream"), "fine")
    meter, key = Meter(), os.environ["OPENAI_API_KEY"]
    async with open_gateway() as gateway, gateway.admit(meter) as access:
        got = await call(access, protocol, stream=stream)
    assert got.status == 200 and "fine" in got.text and "error" not in got.text
    assert (meter.tokens, meter.outage) == (Tokens(input=100, output=10), None)
    sent = str(model.requests[-1].headers)
    assert key in sent and access.token not in sent and key not in str(access.env)


@pytest.mark.parametrize("protocol", PROTOCOLS)
@in_loop
async def test_a_stream_arrives_as_it_is_made_and_hanging_up_still_costs(model, protocol):
    model.script = lambda _: Delay(600, LONG, midway=True)
    async with open_gateway(budget={"tokens": 500}) as gateway:
        async with gateway.admit(Meter()) as access, session_for(access) as session:
            url, body = request_for(access, protocol, "word " * 500, stream=True)
            response = await session.post(url, json=body)
            await response.content.readuntil(b"a long")
        async with gateway.admit(Meter()) as access:
            assert "budget" in (await call(access)).text


@pytest.mark.parametrize("protocol", PROTOCOLS)
@in_loop
async def test_a_stream_cut_midway_is_an_outage_until_the_program_mends_it(model, protocol):
    model.script = in_turn(Cut(LONG), "fine")
    meter = Meter()
    async with open_gateway() as gateway, gateway.admit(meter) as access:
        with pytest.raises(aiohttp.ClientPayloadError):
            await call(access, protocol, stream=True)
        await call(access, protocol, "something else")
        assert "cut off" in meter.outage
        await call(access, protocol)
        assert meter.outage is None


@in_loop
async def test_a_program_that_gives_up_on_a_silent_server_met_an_outage(model):
    model.script = lambda _: Delay(600)
    meter = Meter()
    async with open_gateway(timeout=1) as gateway, gateway.admit(meter) as access:
        calling = asyncio.create_task(call(access))
        while not model.requests:
            await asyncio.sleep(0.01)
        await asyncio.sleep(0.6)
        calling.cancel()
    assert meter.outage


@pytest.mark.parametrize("fault", [HttpError(503), SPENT_QUOTA])
@in_loop
async def test_a_final_failure_has_a_status_that_no_client_retries(model, fault):
    model.script = lambda _: fault
    meter = Meter()
    async with open_gateway() as gateway, gateway.admit(meter) as access:
        assert {(await call(access)).status for _ in range(5)} == {400}
    assert meter.stopped if fault is SPENT_QUOTA else meter.outage
    assert len(model.requests) <= 10


@pytest.mark.parametrize("status", [400, 401, 503])
@in_loop
async def test_an_error_that_echoes_the_key_is_masked(model, status):
    model.script = lambda request: HttpError(status, f"Bad: {request.headers['authorization']}")
    async with open_gateway() as gateway, gateway.admit(Meter()) as access:
        assert "Bad: Bearer [masked]" in (await call(access)).text


@in_loop
async def test_a_token_dies_with_its_trial(model):
    async with open_gateway() as gateway:
        async with gateway.admit(Meter()) as first:
            pass
        async with gateway.admit(Meter()) as second:
            assert (await call(first)).status == 401
    assert len(first.token) == len(second.token)
    assert not model.requests and not first.socket.exists()


@in_loop
async def test_only_model_routes_of_known_providers_are_served(model):
    async with open_gateway() as gateway, gateway.admit(Meter()) as access:
        for url in (
            f"{access.url('openai')}/files",
            f"{access.url('openai')}/responses/%2e%2e/files",
            f"{access.url('gemini')}/chat/completions",
            f"{access.url('local')}/chat/completions",
        ):
            assert (await post(access, url, json={"model": "m"})).status == 404
    assert not model.requests


@pytest.mark.parametrize(
    ("data", "encoding", "status"),
    [
        (b"not json", "", 400),
        (b"[]", "", 400),
        (b"{}", "", 400),
        (b'{"model": "m", "x": %s%s}' % (b"[" * 300, b"]" * 300), "", 400),
        (b"[" * 100_000, "", 400),
        (b"junk", "gzip", 400),
        (b"junk", "zstd", 400),
        (zstd.compress(bytes(65 * 2**20)), "zstd", 413),
    ],
    ids=range(8),
)
@in_loop
async def test_a_bad_body_is_refused(model, data, encoding, status):
    async with open_gateway() as gateway, gateway.admit(Meter()) as access:
        url, _ = request_for(access, "chat")
        got = await post(access, url, {"content-encoding": encoding}, data=data)
    assert (got.status, model.requests) == (status, [])


@pytest.mark.parametrize(
    ("encoding", "compress"),
    [("gzip", gzip.compress), ("deflate", zlib.compress), ("zstd", zstd.compress)],
)
@in_loop
async def test_a_large_compressed_body_over_the_unix_socket(model, encoding, compress):
    text = "x" * 3_000_000
    async with open_gateway() as gateway, gateway.admit(Meter()) as access:
        url, body = request_for(access, "chat", text)
        connector = aiohttp.UnixConnector(str(access.socket))
        data = compress(json.dumps(body).encode())
        got = await post(access, url, {"content-encoding": encoding}, connector, data=data)
    assert text in got.text


@in_loop
async def test_what_anthropics_clients_send(model, monkeypatch):
    monkeypatch.setenv("DEEPSEEK_BASE_URL", f"{model.url}/anthropic")
    meter = Meter()
    async with open_gateway() as gateway, gateway.admit(meter) as access:
        url, body = request_for(access, "messages")
        counted = await post(access, f"{url}/count_tokens", json=body)
        await post(access, f"{url}?beta=true", {"anthropic-beta": "new", "cookie": "a"}, json=body)
        await post(access, f"{access.env['DEEPSEEK_BASE_URL']}/messages", json=body)
    claude, deepseek = model.requests
    assert (json.loads(counted.text), meter.paid_calls) == ({"input_tokens": 100}, 2)
    assert (claude.path, claude.headers["anthropic-beta"]) == ("/v1/messages?beta=true", "new")
    assert "cookie" not in claude.headers
    assert deepseek.path == "/anthropic/v1/messages" and "x-api-key" not in deepseek.headers


@in_loop
async def test_a_key_is_needed_only_once_a_program_calls():
    meter = Meter()
    async with open_gateway() as gateway, gateway.admit(meter) as access:
        assert gateway.stopped is None
        await call(access)
    assert "OPENAI_API_KEY is not set" in meter.stopped


@pytest.mark.parametrize("stream", [False, True])
@in_loop
async def test_a_program_that_forks_keeps_no_connection(model, stream):
    async with open_gateway() as gateway, gateway.admit(Meter(), keep_alive=False) as access:
        url, body = request_for(access, "chat", stream=stream)
        async with session_for(access) as session, session.post(url, json=body) as response:
            assert response.headers["connection"] == "close"


@in_loop
async def test_refused_and_abandoned_calls_use_the_trials_time(model):
    model.script = in_turn(Delay(0.3, HttpError(400)), Delay(600))
    async with open_gateway() as gateway:
        async with gateway.admit(meter := Meter()) as access:
            await call(access)
            calling = asyncio.create_task(call(access))
            while len(model.requests) < 2:
                await asyncio.sleep(0.01)
            await asyncio.sleep(0.3)
            calling.cancel()
        assert meter.elapsed() >= 0.6 and not meter.outage
