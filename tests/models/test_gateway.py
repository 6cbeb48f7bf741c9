"""Chat calls: where they go, what comes back, and what they cost."""

import asyncio
import json
import os
import random
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from harness.errors import AgentFailed, Stop, UserError
from harness.models import prices
from harness.models.meter import Meter
from harness.transcripts.transcript import Tokens
from tests.support.gateway import MODEL, ask, call, in_loop, open_gateway
from tests.support.model_server import HttpError, Junk, ModelServer, Say, ToolCall, Usage


def completion(message, **fields):
    return Junk(json.dumps({"choices": [{"message": message}], **fields}))


@in_loop
async def test_calls_share_a_connection_and_are_counted(model):
    model.script = lambda request: Say(request.user, usage=Usage(1000, 100, cached=400))
    meter = Meter()
    async with open_gateway() as gateway:
        replies = [await ask(gateway, text, meter, params={"seed": 1}) for text in ("a", "ü")]
    assert [reply.text for reply in replies] == ["a", "ü"]
    assert model.connections == 1
    assert model.requests[0].body["seed"] == 1
    assert model.requests[0].headers["authorization"] == f"Bearer {os.environ['OPENAI_API_KEY']}"
    assert meter.tokens == Tokens(input=2000, output=200, cached=800)
    assert meter.cost == pytest.approx(2 * (600 * 0.15 + 400 * 0.075 + 100 * 0.6) / 1e6)
    assert (gateway.spent.usd, gateway.spent.paid_calls) == (meter.cost, 2)


@in_loop
async def test_anthropic_cache_reads_and_writes_have_their_own_prices(model):
    model.script = lambda _: Say("hi", usage=Usage(1000, 100, cached=600, written=300))
    meter = Meter()
    async with open_gateway() as gateway, gateway.admit(meter) as access:
        await call(access, "messages", stream=True)
    assert meter.tokens == Tokens(input=1000, output=100, cached=600)
    assert meter.cost == pytest.approx((100 * 3 + 600 * 0.3 + 300 * 3.75 + 100 * 15) / 1e6)


def test_prices():
    price = open_gateway().price
    assert price("openai/my-own-model", Tokens(input=5)) is None
    assert price("elsewhere/gpt-4o-mini", Tokens(input=5)) is None
    assert price("local/any/model", Tokens(input=5)) == 0
    assert price("gpt-4o-mini", Tokens(input=5)) == price(MODEL, Tokens(input=5)) > 0
    short, long = (price("gemini/gemini-2.5-pro", Tokens(input=n)) / n for n in (1000, 300_000))
    assert long == pytest.approx(2 * short)


def test_a_row_of_prices_is_that_of_the_whole_table_and_an_alias_has_its_models():
    file = Path(find_spec("litellm").origin).with_name(prices.TABLE_FILE)
    table = json.loads(file.read_bytes())
    models = [name for name, row in table.items() if "litellm_provider" in row]
    for name in random.Random(0).sample(models, 50):
        assert prices.row(name) == table[name]
    aliases = {name: row["alias_of"] for name, row in table.items() if "alias_of" in row}
    for name in list(aliases)[:10]:
        assert prices.row(name) == table[aliases[name]]
    assert prices.row("search_context_cost_per_query") == prices.row('a".*') == {}


@pytest.mark.parametrize(
    ("message", "text"),
    [
        ({"content": None}, ""),
        ({"content": None, "refusal": "I cannot."}, "I cannot."),
        ({"content": "4", "reasoning_content": "2 + 2"}, "4"),
        ({"content": [{"type": "thinking"}, {"type": "text", "text": "4"}]}, "4"),
    ],
)
@in_loop
async def test_empty_refused_and_reasoned_replies_are_replies(model, message, text):
    model.script = lambda _: completion(message)
    async with open_gateway() as gateway:
        reply = await ask(gateway)
    assert (reply.text, len(model.requests)) == (text, 1)
    assert reply.message.get("reasoning_content") == message.get("reasoning_content")


@in_loop
async def test_tool_calls_and_the_limit_on_steps(model):
    model.script = lambda _: ToolCall("bash", {"command": "ls"})
    meter = Meter()
    meter.max_calls = 1
    async with open_gateway() as gateway:
        reply = await ask(gateway, meter=meter, tools=[{"function": {"name": "bash"}}])
        with pytest.raises(AgentFailed, match="limit of 1"):
            await ask(gateway, meter=meter)
    assert model.requests[0].tools == ["bash"]
    assert json.loads(reply.tool_calls[0].arguments) == {"command": "ls"}
    assert reply.message["tool_calls"][0]["id"] == reply.tool_calls[0].id
    assert meter.exceeded


@pytest.mark.parametrize("budget", [{"tokens": 1000}, {"usd": 0.0002}])
@in_loop
async def test_a_budget_is_passed_only_by_the_calls_in_flight(model, budget):
    async def spend():
        with pytest.raises(Stop, match="budget"):
            while True:
                await ask(gateway)

    async with open_gateway(budget=budget) as gateway:
        await asyncio.gather(*(spend() for _ in range(4)))
    assert 10 <= len(model.requests) < 10 + 4
    assert "probe.yaml" in gateway.stopped


@in_loop
async def test_the_token_cap_bites_when_no_usage_is_reported(model):
    model.script = lambda _: Say("word " * 400, usage=None)
    meter = Meter()
    async with open_gateway(budget={"tokens": 2000}) as gateway:
        with pytest.raises(Stop):
            for _ in range(6):
                await ask(gateway, meter=meter)
    assert (meter.tokens, meter.cost, gateway.spent.usd) == (None, None, None)


@in_loop
async def test_a_key_goes_only_to_its_own_provider(model):
    with ModelServer() as own:
        async with open_gateway(endpoints={"mine": {"base_url": f"{own.url}/v1/"}}) as gateway:
            await ask(gateway, model="mine/org/llama")
            model.script = lambda _: HttpError(307, headers={"location": f"{own.url}/v1/responses"})
            with pytest.raises(Stop, match="redirects are not followed"):
                await ask(gateway)
    [request] = own.requests
    assert (request.path, request.model) == ("/v1/chat/completions", "org/llama")
    assert "authorization" not in request.headers


@in_loop
async def test_proxy_variables_are_honoured_except_on_loopback(model, monkeypatch):
    with ModelServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "other.invalid")
        async with open_gateway(endpoints={"far": {"base_url": "http://far.invalid"}}) as gateway:
            await ask(gateway)
            await ask(gateway, model="far/m")
    assert [request.path for request in proxy.requests] == ["http://far.invalid/chat/completions"]


@pytest.mark.parametrize(
    ("name", "env", "says"),
    [
        (MODEL, {}, "OPENAI_API_KEY is not set"),
        ("anthropic/claude-sonnet-4-5", {}, "ANTHROPIC_API_KEY is not set"),
        ("mine/m", {}, "MY_KEY is not set"),
        ("no-such-model", {}, "provider/model"),
        (MODEL, {"OPENAI_API_KEY": "sk-a\nx-other: b"}, "Copy it again"),
        (MODEL, {"OPENAI_BASE_URL": "localhost:8000"}, "OPENAI_BASE_URL"),
    ],
)
@in_loop
async def test_a_model_that_cannot_be_called_is_refused_first(monkeypatch, name, env, says):
    for variable, value in env.items():
        monkeypatch.setenv(variable, value)
    endpoints = {"mine": {"base_url": "http://mine.invalid", "key_env": "MY_KEY"}}
    async with open_gateway(endpoints=endpoints) as gateway:
        with pytest.raises(UserError, match=says):
            await gateway.prepare(name)


def test_the_fingerprint_follows_the_endpoint_and_not_the_key(model, monkeypatch):
    before = [open_gateway().fingerprint(name) for name in (MODEL, None)]
    monkeypatch.setenv("OPENAI_API_KEY", "sk-another-key")
    assert before == [open_gateway().fingerprint(name) for name in (MODEL, None)]
    monkeypatch.setenv("OPENAI_BASE_URL", "http://other.invalid/v1")
    assert not {open_gateway().fingerprint(name) for name in (MODEL, None)} & set(before)


def test_a_direct_call_does_not_import_litellm(model):
    program = """
import asyncio, sys
from tests.support.gateway import ask, open_gateway
async def main():
    async with open_gateway() as gateway:
        await ask(gateway)
    assert gateway.spent.usd and not {"litellm", "aiohttp.web"} & set(sys.modules)
asyncio.run(main())
"""
    subprocess.run([sys.executable, "-c", program], check=True)
