"""Compares hidden states and gradients with those of `transformers`, in f32.

    python tests/peer/match_pretrained.py [NAME...]            the published models
    python tests/peer/match_pretrained.py --golden [NAME...]   writes tiny random ones to tests/golden/pretrained
"""
import json
import os
import subprocess
import sys
import tempfile
from collections import namedtuple

import torch
import transformers
from safetensors.torch import load_file, save_file

TOLERANCE = 1e-3

# input(tiny) is what halfmoon is given, and hidden(model, input) the states in halfmoon's layout.
# `tiny` is a configuration, and `files` what else its folder needs.
Case = namedtuple("Case", "published input hidden tiny files")


def image(side, tiny_side):
    return lambda tiny: torch.randn((2, tiny_side, tiny_side, 3) if tiny else (1, side, side, 3))


def tokens(**options):
    return lambda model, x: model(x.permute(0, 3, 1, 2), **options).last_hidden_state


def sentences(_):
    text = "A naïve cat reads the news, slowly.\nOh!\nStocks fell as 東京 opened 🙂 and oil rose again"
    return torch.tensor(list(text.encode()), dtype=torch.uint8)


def unpadded(model, text):
    tokeniser = transformers.AutoTokenizer.from_pretrained(model.name_or_path or "tests/golden/pretrained/bert")
    batch = tokeniser(bytes(text.tolist()).decode().split("\n"), padding=True, return_tensors="pt")
    return model(**batch).last_hidden_state[batch["attention_mask"].bool()]


LETTERS = [mark + letter for mark in ("", "##") for letter in "abcdefghijklmnopqrstuvwxyz"]
PIECES = {
    "vocab.txt": "\n".join(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *LETTERS, "the", "news", "##ed", ",", "東"]),
    "tokenizer_config.json": json.dumps({"do_lower_case": True}),
}
PIXELS = {"preprocessor_config.json": json.dumps({"size": 12, "image_mean": [0.4, 0.5, 0.6]})}
SMALL = dict(hidden_size=8, num_hidden_layers=2, num_attention_heads=2, patch_size=4)
CASES = {
    "vit": Case(
        "google/vit-base-patch16-224", image(96, 16), tokens(interpolate_pos_encoding=True),
        dict(SMALL, model_type="vit", intermediate_size=12, image_size=12), PIXELS),
    "dinov2": Case(
        "facebook/dinov2-small", image(224, 12), tokens(),
        dict(SMALL, model_type="dinov2", mlp_ratio=2, image_size=20), PIXELS),
    "resnet": Case(
        "microsoft/resnet-50", image(224, 20), lambda model, x: tokens()(model, x).permute(0, 2, 3, 1),
        dict(model_type="resnet", embedding_size=4, hidden_sizes=[8, 16], depths=[2, 1]), PIXELS),
    "resnet-basic": Case(
        None, image(224, 20), lambda model, x: tokens()(model, x).permute(0, 2, 3, 1),
        dict(model_type="resnet", layer_type="basic", embedding_size=4, hidden_sizes=[4, 6], depths=[1, 1]),
        PIXELS),
    "bert": Case(
        "google-bert/bert-base-uncased", sentences, unpadded,
        dict(model_type="bert", vocab_size=64, hidden_size=8, num_hidden_layers=2, num_attention_heads=2,
             intermediate_size=12, max_position_embeddings=48), PIECES),
    "minilm": Case("sentence-transformers/all-MiniLM-L6-v2", sentences, unpadded, None, None),
}


def wave(tiny):
    return torch.randn((2, 203) if tiny else (1, 8000))


def frames(model, x):
    return model(x).last_hidden_state


WAVES = {"preprocessor_config.json": json.dumps({"sampling_rate": 8000, "do_normalize": True})}
SPEECH = dict(hidden_size=8, num_hidden_layers=2, num_attention_heads=2, intermediate_size=12, conv_dim=[6, 4, 5],
              conv_kernel=[10, 3, 2], conv_stride=[5, 4, 2], num_conv_pos_embedding_groups=2)
CASES["wav2vec2"] = Case(
    "facebook/wav2vec2-base-960h", wave, frames, dict(SPEECH, model_type="wav2vec2", num_conv_pos_embeddings=4), WAVES)
CASES["hubert"] = Case(
    None, wave, frames, dict(SPEECH, model_type="hubert", num_conv_pos_embeddings=4, feat_proj_layer_norm=False), WAVES)
CASES["hubert-large"] = Case(
    None, wave, frames,
    dict(SPEECH, model_type="hubert", num_conv_pos_embeddings=5, feat_extract_norm="layer", conv_bias=True,
         do_stable_layer_norm=True), WAVES)


def step(model, case, tiny):
    """The case's input and probe, with the hidden states and the gradient of each published tensor."""
    given = case.input(tiny)
    hidden = case.hidden(model.eval(), given)
    probe = torch.randn(hidden.shape)
    (hidden * probe).sum().backward()
    # Saving gives the gradients the names that the weights are published under.
    reached = {name: p.grad for name, p in model.named_parameters() if p.grad is not None}
    with tempfile.TemporaryDirectory() as folder:
        model.save_pretrained(folder, state_dict=reached)
        grads = {"grad." + name: grad.clone() for name, grad in load_file(f"{folder}/model.safetensors").items()}
    grads = {name.replace(".gamma", ".weight").replace(".beta", ".bias"): grad for name, grad in grads.items()}
    return {"input": given, "probe": probe}, {"hidden": hidden.detach().contiguous(), **grads}


def write_golden(name, case):
    folder = f"tests/golden/pretrained/{name}"
    model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(**case.tiny))
    for key, tensor in model.state_dict().items():
        if tensor.is_floating_point():
            tensor.uniform_(0.5, 1.5) if "running_var" in key else tensor.normal_(0, 0.4)
    model.save_pretrained(folder)
    for file, text in case.files.items():
        with open(f"{folder}/{file}", "w") as out:
            out.write(text + "\n")
    given, expected = step(model, case, True)
    save_file({**given, **expected}, f"{folder}/expected.safetensors")


def compare(case):
    given, expected = step(transformers.AutoModel.from_pretrained(case.published), case, False)
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/case.safetensors", f"{folder}/ours.safetensors"]
        save_file(given, paths[0])
        program = ["build/bin/halfmoon", "tests/peer/pretrained_step.lua", "hf:" + case.published]
        subprocess.run(program + paths, check=True, env={**os.environ, "LUA_PATH": "./?.lua;;"})
        ours = load_file(paths[1])
        hidden = (ours["hidden"] - expected.pop("hidden")).abs().max().item()
        wrong = sum((ours[name] - grad).square().sum().item() for name, grad in expected.items())
    gradients = (wrong / sum(grad.square().sum().item() for grad in expected.values())) ** 0.5
    print(f"{case.published}: hidden states {hidden:.0e} at most, {len(expected)} gradients {gradients:.0e} relative")
    return hidden < TOLERANCE and gradients < TOLERANCE


if __name__ == "__main__":
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    matched = True
    for name in [word for word in sys.argv[1:] if word != "--golden"] or CASES:
        torch.manual_seed(1)
        if "--golden" in sys.argv:
            if CASES[name].tiny:
                write_golden(name, CASES[name])
        elif CASES[name].published:
            matched &= compare(CASES[name])
    sys.exit(not matched)
