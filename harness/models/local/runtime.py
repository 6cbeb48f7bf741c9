"""The loaded weights, and the two things asked of them: continue a prompt, or pick an ending."""

import os
import threading
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import ctranslate2
import numpy as np

from harness.models.local.batcher import Batcher, Job
from harness.models.local.chat_format import ChatFormat, Prompt, shared_length
from harness.models.local.convert import RUNTIME_FOLDER
from harness.models.local.request import Sampling

# Attention's memory grows with the square of a prompt's length, whatever the model allows.
MAX_CONTEXT = 4096
# Each step copies the state of the whole batch, so a larger one costs memory and saves no time.
_BATCH_TOKENS = 2048
# CTranslate2 never forgets a cached system prompt, so only this many tokens of them are cached.
_MAX_CACHED_TOKENS = 4096
# In a batch, what a prompt has beyond the shortest one is read at the pace of writing.
_LENGTH_BAND = 64


@dataclass(frozen=True, slots=True)
class Written:
    text: str
    tokens: int
    finish_reason: str


@dataclass(frozen=True, slots=True)
class _Writing:
    prompt: Prompt
    limit: int
    sampling: Sampling
    stops: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class _Choosing:
    prompt: Prompt
    tokens: list[str]


class Runtime:
    def __init__(self, folder: Path) -> None:
        self.chat = ChatFormat(folder)
        self._context = min(self.chat.context, MAX_CONTEXT)
        # Two batches on half the cores each do more than one on all, whose threads wait in step.
        cores = _usable_cores()
        lanes = min(cores, 2)
        # With int8 arithmetic an answer would depend on the other calls in its batch.
        self._generator = ctranslate2.Generator(
            str(folder / RUNTIME_FOLDER),
            compute_type="float32",
            inter_threads=lanes,
            intra_threads=min(cores // lanes, 8),
        )
        self._batcher = Batcher(self._run, lanes, _BATCH_TOKENS)
        self._cached: set[tuple[str, ...]] = set()
        self._cache_lock = threading.Lock()

    async def write(
        self, prompt: Prompt, limit: int, sampling: Sampling, stops: tuple[str, ...]
    ) -> Written:
        limit = min(limit, self._room_after(len(prompt)))
        # The penalty also counts the prompt tokens that a batch reads at the pace of writing.
        band = _LENGTH_BAND if sampling.repetition_penalty == 1 else 1
        sampling = replace(sampling, sampling_topk=min(sampling.sampling_topk, self.chat.size))
        group = (prompt.shared, len(prompt.own) // band, sampling, limit)
        job = Job(_Writing(prompt, limit, sampling, stops), group, len(prompt) + limit)
        written: Written = await self._batcher.submit(job)
        return written

    async def choose(self, prompt: Prompt, endings: Sequence[tuple[str, ...]]) -> tuple[str, ...]:
        """Wherever the endings part, follows the likeliest token. None may start with another.

        That is one pass over the prompt for most choices; scoring each ending takes one apiece.
        """
        self._room_after(len(prompt) + max(map(len, endings)))
        while len(set(endings)) > 1:
            fork = shared_length(endings)
            so_far = replace(prompt, own=prompt.own + endings[0][:fork])
            work = _Choosing(so_far, [ending[fork] for ending in endings])
            best = await self._batcher.submit(Job(work, group=object(), size=len(so_far)))
            endings = [ending for ending in endings if ending[fork] == best]
        return endings[0]

    def close(self) -> None:
        self._batcher.close()
        self._generator.unload_model()

    def _room_after(self, tokens: int) -> int:
        if tokens >= self._context:
            raise ValueError(
                f"the prompt has {tokens:,} tokens, and the embedded model holds "
                f"{self._context:,} with its reply; shorten it, or use a hosted model"
            )
        return self._context - tokens

    def _run(self, batch: list[Job]) -> list[Any]:
        first = batch[0].work
        return [self._choose(first)] if isinstance(first, _Choosing) else self._write(batch)

    def _choose(self, work: _Choosing) -> str:
        (result,) = self._generate([work.prompt], max_length=1, return_logits_vocab=True)
        logits = np.asarray(result.logits[0][0]).ravel()
        return max(work.tokens, key=lambda token: logits[self.chat.token_id(token)])

    def _write(self, batch: list[Job]) -> list[Written]:
        first: _Writing = batch[0].work
        replies: list[list[int]] = [[] for _ in batch]

        def ends_here(step: Any) -> bool:
            job, reply = batch[step.batch_id], replies[step.batch_id]
            reply.append(step.token_id)
            if job.result.cancelled():
                return True
            return any(stop in self.chat.decode(reply) for stop in job.work.stops)

        prompts = [job.work.prompt for job in batch]
        self._generate(
            prompts, max_length=first.limit, callback=ends_here, **asdict(first.sampling)
        )
        return [self._finish(ids, job.work.stops) for job, ids in zip(batch, replies, strict=True)]

    def _generate(self, prompts: list[Prompt], **options: Any) -> Any:
        shared = prompts[0].shared
        return self._generator.generate_batch(
            [list(prompt.own) for prompt in prompts],
            static_prompt=list(shared) or None,
            cache_static_prompt=self._may_cache(shared),
            include_prompt_in_result=False,
            end_token=self.chat.end_ids,
            **options,
        )

    def _finish(self, reply: list[int], stops: tuple[str, ...]) -> Written:
        ended = reply[-1] in self.chat.end_ids
        text = self.chat.decode(reply[:-1] if ended else reply)
        cut = min((text.index(stop) for stop in stops if stop in text), default=None)
        return Written(text[:cut], len(reply), "stop" if ended or cut is not None else "length")

    def _may_cache(self, shared: tuple[str, ...]) -> bool:
        with self._cache_lock:
            if sum(map(len, self._cached)) + len(shared) <= _MAX_CACHED_TOKENS:
                self._cached.add(shared)
            return shared in self._cached


def _usable_cores() -> int:
    return os.process_cpu_count() or 1
