"""The transport for providers with a protocol of their own. Importing it takes seconds."""

import asyncio
import logging
import os
import re
from typing import Any

from harness.config.harness import SAMPLING_PARAMS
from harness.errors import UserError
from harness.models.call import Call, Json
from harness.models.failures import Rejected, Stalled, Transient, failure
from harness.models.routes import Route

# Otherwise the import fetches a price list and loads any .env that it finds.
os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"
os.environ["LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS"] = "True"
os.environ["LITELLM_MODE"] = "PRODUCTION"

import litellm
from litellm.llms.custom_httpx.async_client_cleanup import close_litellm_async_clients
from litellm.llms.custom_httpx.http_handler import AsyncHTTPHandler

litellm.suppress_debug_info = True  # it prints to stdout, where --json goes
litellm.disable_hf_tokenizer_download = True
logging.getLogger("LiteLLM").setLevel(logging.CRITICAL)

# litellm takes api_base, headers and callbacks beside these, so nothing else may pass.
BODY_FIELDS = SAMPLING_PARAMS.keys() | {"messages", "tools"}
# For some providers litellm builds the URL from the model's name, which a candidate can edit.
PLAIN_NAME = re.compile(r"(?!.*(\.\.|//|https?:|arn:(?![\w-]+:bedrock:[\w-]+:)))[\w.:@+/-]+")


def require_usable(route: Route) -> None:
    name = f"{route.provider}/{route.model}"
    if not PLAIN_NAME.fullmatch(name):
        raise UserError(
            f"The model `{name}` must be a plain name. A URL goes under `endpoints` in probe.yaml."
        )
    if route.provider not in litellm.provider_list:
        raise UserError(
            f"The provider in `{name}` is unknown. Use one of litellm's, such as anthropic or "
            f"gemini, or add `endpoints: {{{route.provider}: {{base_url: ...}}}}` to probe.yaml."
        )
    if route.key or route.base_url:
        return
    missing = litellm.validate_environment(name)["missing_keys"]
    # Cloud providers and local servers have other ways to sign in, which only a call can test.
    if keys := [variable for variable in missing if variable.endswith("_API_KEY")]:
        raise UserError(f"The model `{name}` needs a key. Export {' or '.join(keys)}.")


class ThroughLitellm:
    def __init__(self, patience: float) -> None:
        self._patience = patience
        # litellm's own client follows a redirect, and takes Anthropic's key header along.
        self._anthropic_client = AsyncHTTPHandler(follow_redirects=False)

    async def close(self) -> None:
        await self._anthropic_client.close()  # type: ignore[no-untyped-call]
        await close_litellm_async_clients()  # type: ignore[no-untyped-call]

    async def complete(self, call: Call) -> Json:
        route = call.route
        try:
            async with asyncio.timeout(self._patience):
                response = await litellm.acompletion(**self._arguments(call))
        except TimeoutError, litellm.exceptions.Timeout:
            raise Stalled(f"{route.provider} sent nothing for {self._patience:g} s") from None
        except Exception as error:  # litellm lets errors of many libraries through
            raise _translated(route, error) from None
        completion: Json = response.model_dump(mode="json", warnings=False)
        return completion

    def _arguments(self, call: Call) -> Json:
        route = call.route
        arguments = {name: value for name, value in call.body.items() if name in BODY_FIELDS}
        if route.base_url:  # of those with a known address, only Anthropic comes this way
            arguments["api_base"] = route.base_url.removesuffix("/v1")
            arguments["client"] = self._anthropic_client
        if route.key_env != "ANTHROPIC_AUTH_TOKEN":  # litellm reads that one itself
            arguments["api_key"] = route.key or (route.base_url and "none")
        name = f"{route.provider}/{route.model}"
        return arguments | {"model": name, "max_retries": 0, "timeout": self._patience}


def _translated(route: Route, error: Any) -> Exception:
    status = getattr(error, "status_code", None)
    if not isinstance(status, int):
        return Rejected(route.mask(f"litellm could not send the request: {error}"))
    response = getattr(error, "response", None)
    headers = getattr(error, "litellm_response_headers", None) or getattr(response, "headers", {})
    if status < 300:
        return Transient(f"{route.provider} sent a reply that cannot be read")
    return failure(route, status, str(error), headers)
