"""Compares the WordPiece tokeniser with `tokenizers`, for ids and for speed on one core.

    python tests/peer/match_tokeniser.py DATA_FOLDER   every CSV file there, hard cases, and every character
    python tests/peer/match_tokeniser.py --golden      writes tests/golden/wordpiece.json
"""
import csv
import gzip
import io
import json
import os
import subprocess
import sys
import tarfile
import tempfile
import time
import unicodedata
from pathlib import Path

os.environ["TOKENIZERS_PARALLELISM"] = "false"
import numpy as np
import tokenizers
from safetensors.numpy import load_file, save_file

MODELS = ["google-bert/bert-base-uncased", "google-bert/bert-base-multilingual-cased"]
HARD = [
    "", " \t\n", "Unaffable cats, unable; UNAFFABLE!", "Café cafe\u0301 CAFÉ naïve Ångström İstanbul Straße ΟΔΟΣ",
    "東京へ行く。がぎ 한국어 你好，世界 \uf900\U00020000", "ok 🙂 a🙂 👩\u200d💻 ❤\ufe0f 🇫🇷", "l’été — “a”… ¿a? $5+€3 a_b ##a",
    "a\u00a0b\u2003c\u2028a\u200bb a\u00adb a\x0bb a\x00b a\ufffdb a\ue000b", "a[MASK]b [mask] [SEP][UNK] [CLS",
    "a" * 100 + " " + "a" * 101, "हिन्दी العَرَبِيَّة ภาษาไทย Йод ﬁn Ａ①",
]
PIECES = """[PAD] [UNK] [CLS] [SEP] [MASK] a ##a ##aa b ##b c un ##aff ##able cat ##s cafe café Café ##\u0301 naive naïve
    istanbul i ##\u0307 ##stanbul straße οδοσ 東 京 東京 へ ##行 行 く 。 か ##き が ##ぎ ᄒ ##ᅡ ##ᆫ 한 你 好 ， \u8c48 \uf900 ok 🙂 ##🙂 ❤
    👩 ##💻 l ’ ete été — “ ” … ¿ ? $ 5 + €3 _ # , ; ! [ ] mask cls иод ﬁn ａ ##①""".split()


def read_texts(folder):
    files = {path.name: gzip.decompress(path.read_bytes()) for path in sorted(Path(folder).rglob("*.csv.gz"))}
    for path in sorted(Path(folder).rglob("*.tar.gz")):
        with tarfile.open(path) as archive:
            files |= {m.name: archive.extractfile(m).read() for m in archive if m.name.endswith(".csv")}
    rows = {name: csv.reader(io.StringIO(data.decode())) for name, data in files.items()}
    return {name: [" ".join(filter(None, row[1:])) for row in rows[name]] for name in rows}


def halfmoon(job, model, texts, threads=1):
    encoded = [text.encode() for text in texts]
    starts = np.cumsum([1, *map(len, encoded)]).astype(np.int32)
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/texts.safetensors", f"{folder}/result.safetensors"]
        save_file({"bytes": np.frombuffer(b"".join(encoded), np.uint8), "starts": starts}, paths[0])
        program = ["build/bin/halfmoon", "tests/peer/text_pass.lua", job, "hf:" + model]
        subprocess.run([*program, *paths, str(threads)], check=True)
        return load_file(paths[1])


def differing(model, texts):
    """The texts whose ids differ, and each side's seconds."""
    tokeniser = tokenizers.Tokenizer.from_pretrained(model)
    begun = time.perf_counter()
    theirs = tokeniser.encode_batch_fast(texts)
    seconds = time.perf_counter() - begun
    ours = halfmoon("tokenise", model, texts)
    ids, starts = (ours["ids"] - 1).tolist(), (ours["starts"] - 1).tolist()
    wrong = [text for i, text in enumerate(texts) if ids[starts[i] : starts[i + 1]] != theirs[i].ids]
    return wrong, ours["seconds"].item(), seconds


def compare(model, folder):
    texts = sum(read_texts(folder).values(), HARD)
    wrong, ours, theirs = differing(model, texts)
    size = sum(len(text.encode()) for text in texts) / 1e6
    print(f"{model}: {len(wrong)} of {len(texts)} texts differ; {size / ours:.1f} MB/s against {size / theirs:.1f}")
    known = [chr(c) for c in range(0x110000) if unicodedata.category(chr(c)) not in ("Cn", "Cs", "Co")]
    odd = [text[1] for text in differing(model, [f"a{c}b {c}" for c in known])[0]]
    old = [f"U+{ord(c):04X}" for c in odd if unicodedata.ucd_3_2_0.category(c) != "Cn"]
    print(f"  {len(odd)} of {len(known)} characters differ; of those in Unicode 3.2: {' '.join(old) or 'none'}")
    return not wrong


def write_golden():
    cases = []
    for lower, strip, split in (True, True, True), (False, False, True), (True, False, False), (False, True, True):
        tokeniser = tokenizers.BertWordPieceTokenizer(
            {piece: i for i, piece in enumerate(PIECES)}, lowercase=lower, strip_accents=strip, handle_chinese_chars=split)
        spelling = dict(lower_case=lower, strip_accents=strip, split_ideographs=split)
        cases.append(dict(spelling=spelling, ids=[tokeniser.encode(text).ids for text in HARD]))
    golden = dict(pieces=PIECES, texts=[list(text.encode()) for text in HARD], cases=cases)
    Path("tests/golden/wordpiece.json").write_text(json.dumps(golden, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    if sys.argv[1] == "--golden":
        write_golden()
    else:
        sys.exit(not all([compare(model, sys.argv[1]) for model in MODELS]))
