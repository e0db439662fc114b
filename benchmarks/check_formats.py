"""Check `convert` against the libraries that make and load checkpoints, on small random models.

Each library quantizes or saves a model, and gives the weights that it means. `convert` must write
the same bits, in a folder that transformers opens as a plain model.
Needs torch, transformers, accelerate, compressed-tensors, nvidia-modelopt, torchao and diffusers.
"""

from __future__ import annotations

import argparse
import json
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import torch
import transformers
from safetensors.torch import load_file, save_file

from ms_cast_v3 import checkpoint

Weights = dict[str, Any]


def llama(dtype: Any, hidden: int = 192, inner: int = 320) -> Any:
    """By default, blocks of 128 leave short ones at both edges."""
    torch.manual_seed(0)
    sizes = {"hidden_size": hidden, "intermediate_size": inner, "vocab_size": 128}
    config = transformers.LlamaConfig(
        **sizes, num_hidden_layers=1, num_attention_heads=2, tie_word_embeddings=True
    )
    return transformers.AutoModelForCausalLM.from_config(config, dtype=dtype)


def projections(weights: Weights) -> Weights:
    return {name: w for name, w in weights.items() if name.endswith("_proj.weight")}


def save_quantized(model: Any, weights: Weights, settings: object, folder: Path) -> None:
    model.config.save_pretrained(folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps({**config, "quantization_config": settings}))
    copies = {name: tensor.clone().contiguous() for name, tensor in weights.items()}
    save_file(copies, folder / "model.safetensors", {"format": "pt"})


def compress(model: Any, scheme: str, folder: Path) -> Any:
    """Quantize with compressed-tensors, by each block's extremes, and return its compressor."""
    from compressed_tensors import ModelCompressor
    from compressed_tensors.quantization import QuantizationConfig, apply_quantization_config
    from compressed_tensors.quantization.utils import calculate_qparams, generate_gparam

    config = QuantizationConfig(config_groups={scheme: ["Linear"]}, ignore=["lm_head"])
    apply_quantization_config(model, config)
    for layer in model.modules():
        if not hasattr(layer, "weight_scale"):
            continue
        options, weight = layer.quantization_scheme.weights, layer.weight.data
        rows = len(weight) if options.strategy == "tensor" else 1
        block = options.block_structure or (rows, options.group_size or weight.shape[1])
        peaks = torch.nn.functional.max_pool2d(weight.abs()[None].float(), block, ceil_mode=True)
        peaks, overall = peaks[0].to(weight.dtype), None
        if hasattr(layer, "weight_global_scale"):
            overall = layer.weight_global_scale.data = generate_gparam(-peaks.max(), peaks.max())
        scale, _ = calculate_qparams(-peaks, peaks, options, overall)
        layer.weight_scale.data = scale.reshape(layer.weight_scale.shape)
    compressor = ModelCompressor.from_pretrained_model(model)
    compressor.compress_model(model)
    model.save_pretrained(folder)
    compressor.update_config(folder)
    return compressor


def compressed_tensors(scheme: str, folder: Path) -> Weights:
    model = llama(torch.bfloat16)
    compress(model, scheme, folder).decompress_model(model)
    return projections(model.state_dict())


def transformers_fp8(settings: dict[str, Any], folder: Path) -> Weights:
    from transformers.integrations.finegrained_fp8 import Fp8Dequantize, Fp8Quantize

    model, expected = llama(torch.bfloat16, 256, 384), {}
    config = transformers.FineGrainedFP8Config(**settings)
    quantizer, weights = SimpleNamespace(quantization_config=config), model.state_dict()
    for name, weight in projections(weights).items():
        weights.update(Fp8Quantize(quantizer)._quantize_one(name, weight))
        pair = weights[name], weights[f"{name}_scale_inv"]
        expected[name] = Fp8Dequantize(quantizer)._dequantize_one(*pair, torch.float16)
    save_quantized(model, weights, config.to_dict(), folder)
    return expected


def fbgemm(folder: Path) -> Weights:
    """fbgemm's quantizer needs a GPU, so torchao's makes the rows."""
    from torchao.quantization import Float8Tensor, PerRow

    model, expected = llama(torch.bfloat16), {}
    weights = model.state_dict()
    for name, weight in projections(weights).items():
        rows = Float8Tensor.from_hp(weight, granularity=PerRow())
        weights.update({name: rows.qdata, f"{name}_scale": rows.scale})
        expected[name] = rows.dequantize(torch.float16)
    save_quantized(model, weights, transformers.FbgemmFp8Config().to_dict(), folder)
    return expected


def gpt_oss(folder: Path) -> Weights:
    from torchao.prototype.mx_formats.mx_tensor import to_mx
    from transformers.integrations.mxfp4 import convert_moe_packed_tensors

    sizes = {"hidden_size": 160, "intermediate_size": 160, "vocab_size": 128, "head_dim": 16}
    counts = {"num_hidden_layers": 1, "num_local_experts": 4, "num_attention_heads": 8}
    config = transformers.GptOssConfig(**sizes, **counts)
    model = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
    weights, expected = model.state_dict(), {}
    for name in [name for name in weights if name.endswith("_proj")]:
        scales, codes = to_mx(weights.pop(name).mT.contiguous(), torch.float4_e2m1fn_x2, 32)
        pair = codes.view(torch.uint8).unflatten(-1, (-1, 16)), scales.view(torch.uint8)
        weights[f"{name}_blocks"], weights[f"{name}_scales"] = pair
        expected[name] = convert_moe_packed_tensors(*pair, dtype=torch.float32).half()
    save_quantized(model, weights, {"quant_method": "mxfp4"}, folder)
    return expected


def modelopt(recipe: str, folder: Path) -> Weights:
    from modelopt.torch import quantization
    from modelopt.torch.export import export_hf_checkpoint
    from modelopt.torch.quantization.qtensor import FP8QTensor, MXFP8QTensor, NVFP4QTensor

    model, expected = llama(torch.bfloat16, 256, 384), {}
    model.config.architectures = ["LlamaForCausalLM"]
    shapes = {name: weight.shape for name, weight in projections(model.state_dict()).items()}
    quantization.quantize(model, getattr(quantization, recipe), lambda m: m(torch.arange(8)[None]))
    export_hf_checkpoint(model, export_dir=folder)
    stored = load_file(folder / "model.safetensors")
    for name, shape in shapes.items():
        scale, overall = stored[f"{name}_scale"], stored.get(f"{name}_scale_2")
        kind, more = MXFP8QTensor if scale.dtype == torch.uint8 else FP8QTensor, {}
        if overall is not None:
            kind, more = NVFP4QTensor, {"double_scale": overall, "block_sizes": {-1: 16}}
        elif scale.ndim == 4:
            scale, more = scale[:, 0, :, 0], {"block_sizes": {-1: 128, -2: 128}}
        elif scale.ndim == 1:
            scale = scale[:, None]
        weight = kind(shape, torch.float32, stored[name])
        expected[name] = weight.dequantize(torch.float32, scale=scale, **more).half()
        if overall is not None:  # ModelOpt's table has +0 for the code of -0.
            codes = torch.stack([stored[name] & 15, stored[name] >> 4], -1).flatten(-2)
            expected[name][codes == 8] = -0.0
    return expected


def pytorch_shards(is_zip: bool, folder: Path) -> Weights:
    """With tied weights, and a weight that is stored transposed."""
    model = llama(torch.bfloat16)
    model.config.save_pretrained(folder)
    weights, weight_map = model.state_dict(), {}
    weights.update({name: w.T.contiguous().T for name, w in projections(weights).items()})
    for number in (1, 2):
        shard = dict(list(weights.items())[number - 1 :: 2])
        file = f"pytorch_model-{number:05}-of-00002.bin"
        torch.save(shard, folder / file, _use_new_zipfile_serialization=is_zip)
        weight_map.update(dict.fromkeys(shard, file))
    index = {"metadata": {}, "weight_map": weight_map}
    (folder / "pytorch_model.bin.index.json").write_text(json.dumps(index))
    return {name: weight.half() for name, weight in weights.items()}


def cluttered(folder: Path) -> Weights:
    """Shards beside a variant and a trainer's checkpoint. What transformers loads is expected."""
    model = llama(torch.bfloat16)
    model.save_pretrained(folder, max_shard_size="300KB")
    for parameter in model.parameters():
        parameter.data *= 2
    model.save_pretrained(folder, variant="fp16")
    model.save_pretrained(folder / "checkpoint-5")
    loaded = transformers.AutoModelForCausalLM.from_pretrained(folder)
    return {name: weight.half() for name, weight in loaded.state_dict().items()}


CASES: dict[str, Callable[[Path], Weights]] = {
    **{
        f"compressed-tensors {scheme}": partial(compressed_tensors, scheme)
        for scheme in ("FP8", "FP8_DYNAMIC", "FP8_BLOCK", "MXFP8", "MXFP4", "NVFP4")
    },
    "transformers block FP8": partial(transformers_fp8, {}),
    "transformers block FP8, E8M0 scales": partial(transformers_fp8, {"scale_fmt": "ue8m0"}),
    "transformers per-tensor FP8": partial(transformers_fp8, {"weight_block_size": None}),
    "fbgemm FP8": fbgemm,
    "gpt-oss MXFP4": gpt_oss,
    **{
        f"ModelOpt {recipe}": partial(modelopt, f"{recipe}_CFG")
        for recipe in (
            *("FP8_DEFAULT", "FP8_PER_CHANNEL_PER_TOKEN", "FP8_2D_BLOCKWISE_WEIGHT_ONLY"),
            *("MXFP8_DEFAULT", "NVFP4_DEFAULT"),
        )
    },
    "PyTorch shards": partial(pytorch_shards, True),
    "PyTorch shards, before 1.6": partial(pytorch_shards, False),
    "a cluttered folder": cluttered,
}


def check(make: Callable[[Path], Weights], scratch: Path) -> str:
    expected = make(scratch / "in")
    (dtype,) = {weight.dtype for weight in expected.values()}
    checkpoint.convert(scratch / "in", scratch / "out", str(dtype).removeprefix("torch."))
    model, problems = transformers.AutoModelForCausalLM.from_pretrained(
        scratch / "out", dtype="auto", output_loading_info=True
    )
    if any(problems.values()) or hasattr(model.config, "quantization_config"):
        return f"FAILED: not a plain model: {problems}"
    return compare(model.state_dict(), expected)


def compare(found: Weights, expected: Weights) -> str:
    for name, weight in expected.items():
        if not (weight.isfinite().all() and weight.any()) and name.endswith("proj.weight"):
            return f"FAILED: the library's {name} proves nothing"
        mine, theirs = (each.flatten().view(torch.uint8) for each in (found[name], weight))
        if found[name].shape != weight.shape or not torch.equal(mine, theirs):
            return f"FAILED: {name} differs"
    return f"ok: {sum(w.numel() for w in expected.values()):,} values of {weight.dtype}"


def check_diffusers(scratch: Path) -> str:
    """A pipeline that is pickled, with a sharded variant beside it."""
    from diffusers import DDPMPipeline, DDPMScheduler, UNet2DModel

    blocks = {"down_block_types": ["DownBlock2D"], "up_block_types": ["UpBlock2D"]}
    pipeline = DDPMPipeline(UNet2DModel(block_out_channels=[32], **blocks), DDPMScheduler())
    pipeline.save_pretrained(scratch / "in", safe_serialization=False)
    pipeline.save_pretrained(scratch / "in", variant="fp16", max_shard_size="300KB")
    expected = {name: weight.half() for name, weight in pipeline.unet.state_dict().items()}
    report = checkpoint.convert(scratch / "in", scratch / "out")
    if report.values != sum(weight.numel() for weight in expected.values()):
        return "FAILED: the weights are not counted once"
    for variant in ("fp16", None):
        unet = DDPMPipeline.from_pretrained(scratch / "out", variant=variant).unet
        outcome = compare(unet.state_dict(), {name: w.float() for name, w in expected.items()})
        if outcome.startswith("FAILED"):
            break
    return outcome


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*", help="run only the cases with one of these in the name")
    words = parser.parse_args().words or [""]
    transformers.logging.disable_progress_bar()
    checks: dict[str, Callable[[Path], str]] = {
        n: partial(check, make) for n, make in CASES.items()
    }
    has_failed = False
    for name, run in {**checks, "diffusers": check_diffusers}.items():
        if any(word in name for word in words):
            with tempfile.TemporaryDirectory() as scratch:
                outcome = run(Path(scratch))
            print(f"{name}: {outcome}", flush=True)
            has_failed |= outcome.startswith("FAILED")
    sys.exit(has_failed)


if __name__ == "__main__":
    main()
