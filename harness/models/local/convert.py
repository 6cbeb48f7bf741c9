"""Turns a Llama-family folder of safetensors into a CTranslate2 model, without torch."""

import json
import shutil
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16, in which most weights are published)
import numpy as np
from safetensors import SafetensorError, safe_open

from harness.errors import UserError
from harness.models.local.chat_format import ChatFormat
from harness.models.local.source import TEXT_FILES, WEIGHTS

RUNTIME_FOLDER = "ctranslate2"

_ADVICE = "Use one like local/HuggingFaceTB/SmolLM2-360M-Instruct, or serve it under `endpoints`."


def read_config(name: str, source: Path) -> dict[str, Any]:
    """The model's config.json, unless it describes a model that would be converted wrongly."""
    try:
        config = dict(json.loads((source / "config.json").read_bytes()))
    except (TypeError, ValueError) as error:
        raise UserError(f"local/{name}: config.json cannot be read ({error}). {_ADVICE}") from error
    if config.get("model_type") != "llama":
        raise UserError(
            f"local/{name} is a `{config.get('model_type')}` model, and only Llama-family models "
            f"can be embedded. {_ADVICE}"
        )
    unsupported = {
        "quantized weights": config.get("quantization_config"),
        "bias terms": config.get("attention_bias") or config.get("mlp_bias"),
        "an activation other than SiLU": config.get("hidden_act", "silu") != "silu",
        "an unknown kind of RoPE scaling": _rope(config)["kind"] not in ("default", "llama3"),
    }
    for feature, present in unsupported.items():
        if present:
            raise UserError(f"local/{name} has {feature}, so it cannot be embedded. {_ADVICE}")
    return config


def convert(name: str, source: Path, target: Path) -> None:
    config = read_config(name, source)
    try:
        chat = ChatFormat(source)
        spec = _describe(config, _read_weights(source))
        spec.register_vocabulary(chat.vocabulary())
        # CTranslate2 wants all three named. Prompts bring their own special tokens.
        end = chat.token(chat.end_ids[0])
        spec.config.bos_token = spec.config.eos_token = spec.config.unk_token = end
        spec.config.layer_norm_epsilon = config["rms_norm_eps"]
        spec.validate()
    except KeyError as error:
        raise UserError(f"local/{name}: its files lack {error}. {_ADVICE}") from error
    except (TypeError, ValueError, SafetensorError) as error:
        raise UserError(f"local/{name}: {error}. {_ADVICE}") from error
    spec.optimize(quantization="float16")
    (target / RUNTIME_FOLDER).mkdir(parents=True)
    spec.save(str(target / RUNTIME_FOLDER))
    for file in TEXT_FILES:
        if (source / file).exists():
            shutil.copyfile(source / file, target / file)


def _read_weights(source: Path) -> dict[str, Any]:
    weights = {}
    for shard in source.glob(WEIGHTS):
        with safe_open(shard, framework="numpy") as tensors:
            for key in tensors.keys():  # noqa: SIM118  (not a dict)
                weights[key] = tensors.get_tensor(key).astype(np.float16)
    if not weights:
        raise ValueError("it has no model.safetensors")
    return weights


def _rope(config: dict[str, Any]) -> dict[str, Any]:
    """Position settings, which Transformers 5 writes under another key than Transformers 4."""
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    kind = rope.get("rope_type") or rope.get("type") or "default"
    return {"rope_theta": config.get("rope_theta", 10_000), **rope, "kind": kind}


def _describe(config: dict[str, Any], weights: dict[str, Any]) -> Any:
    from ctranslate2.specs import Activation, RotaryScalingType, TransformerDecoderModelSpec

    heads = config["num_attention_heads"]
    shared_heads = config.get("num_key_value_heads") or heads
    spec = TransformerDecoderModelSpec.from_config(
        config["num_hidden_layers"],
        heads,
        num_heads_kv=shared_heads if shared_heads != heads else None,
        head_dim=config.get("head_dim"),
        activation=Activation.SWISH,
        ffn_glu=True,
        rms_norm=True,
        rotary_dim=0,
        rotary_interleave=False,
        rotary_base=(rope := _rope(config))["rope_theta"],
        rotary_scaling_type=RotaryScalingType.Llama3 if rope["kind"] == "llama3" else None,
        rotary_scaling_factor=rope.get("factor", 1),
        original_max_position_embeddings=rope.get("original_max_position_embeddings", 0),
    )
    decoder = spec.decoder
    decoder.scale_embeddings = False
    decoder.embeddings.weight = weights["model.embed_tokens.weight"]
    decoder.layer_norm.gamma = weights["model.norm.weight"]
    tied = config.get("tie_word_embeddings")
    decoder.projection.weight = decoder.embeddings.weight if tied else weights["lm_head.weight"]
    for number, layer in enumerate(decoder.layer):
        _fill_layer(layer, weights, f"model.layers.{number}")
        if rope["kind"] == "llama3":
            layer.self_attention.rotary_low_freq_factor = float(rope["low_freq_factor"])
            layer.self_attention.rotary_high_freq_factor = float(rope["high_freq_factor"])
    return spec


def _fill_layer(layer: Any, weights: dict[str, Any], prefix: str) -> None:
    def take(part: str) -> Any:
        return weights.pop(f"{prefix}.{part}.weight")

    attention, feed_forward = layer.self_attention, layer.ffn
    attention.layer_norm.gamma = take("input_layernorm")
    attention.linear[0].weight = np.concatenate([take(f"self_attn.{x}_proj") for x in "qkv"])
    attention.linear[1].weight = take("self_attn.o_proj")
    feed_forward.layer_norm.gamma = take("post_attention_layernorm")
    feed_forward.linear_0.weight = take("mlp.gate_proj")
    feed_forward.linear_0_noact.weight = take("mlp.up_proj")
    feed_forward.linear_1.weight = take("mlp.down_proj")
