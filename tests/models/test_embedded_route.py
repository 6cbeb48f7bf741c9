"""The embedded model behind the gateway."""

import pytest

from harness.errors import AgentFailed
from harness.models.meter import Meter
from tests.support.gateway import ask, call, in_loop, open_gateway

pytest.importorskip("ctranslate2", reason="the `local` extra is not installed")


@in_loop
async def test_it_is_free_and_serves_programs_whatever_model_they_name(tmp_path, monkeypatch):
    from tests.support.tiny_llama import TinyLlama

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    name, meter = f"local/{TinyLlama(tmp_path / 'llama').folder}", Meter()
    async with open_gateway(budget={"usd": 0}) as gateway, gateway.admit(meter, name) as access:
        await ask(gateway, meter=meter, model=name, params={"max_tokens": 3})
        streamed = await call(access, stream=True, max_tokens=3)
        assert (await call(access, "responses")).status == 400
        with pytest.raises(AgentFailed):
            await ask(gateway, "too long " * 100, model=name)
    assert streamed.text.endswith("data: [DONE]\n\n")
    assert (meter.paid_calls, meter.cost, gateway.spent.usd) == (2, 0, 0)


def test_trials_of_a_folder_are_not_reused_once_its_weights_change(project, tmp_path, monkeypatch):
    from tests.support.tiny_llama import TinyLlama

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    folder = TinyLlama(tmp_path / "llama").folder
    agent = {"kind": "chat", "model": f"local/{folder}", "params": {"max_tokens": 2}}
    tasks = [{"input": "a" * length} for length in range(1, 6)]
    files = {
        "harness.yaml": {"agent": agent, "prompt": [{"id": "role", "file": "role.md"}]},
        "suites/letters.yaml": {"tasks": tasks, "checks": [{"contains": "b"}]},
        "role.md": "a",
    }
    project.commit(files).branch("other", {"role.md": "b"})
    assert [project.probe("other").json["trials"]["run"] for _ in range(2)] == [10, 0]
    for weights in TinyLlama(tmp_path / "retrained", seed=1).folder.glob("*.safetensors"):
        weights.replace(folder / weights.name)
    assert project.probe("other").json["trials"]["run"] == 10
