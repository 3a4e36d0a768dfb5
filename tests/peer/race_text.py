"""Times the embedding of texts, tokenising included, against `transformers`.

    python tests/peer/race_text.py DATA_FOLDER [TEXTS] [MODEL]

`default` pads batches of 32 to their longest text. `sorted` first orders the texts by length.
"""
import sys
import time

import match_tokeniser
import torch
import transformers


def embed(tokeniser, model, texts):
    begun, parts = time.perf_counter(), []
    with torch.inference_mode():
        for first in range(0, len(texts), 32):
            batch = tokeniser(texts[first : first + 32], padding=True, truncation=True, return_tensors="pt")
            mask = batch["attention_mask"][..., None]
            parts.append((model(**batch).last_hidden_state * mask).sum(1) / mask.sum(1))
    return torch.cat(parts), time.perf_counter() - begun


def main(folder, count="512", name="sentence-transformers/all-MiniLM-L6-v2"):
    tokeniser, model = transformers.AutoTokenizer.from_pretrained(name), transformers.AutoModel.from_pretrained(name)
    texts = match_tokeniser.read_texts(folder)["ag_news_csv/train.csv"][: int(count)]
    embed(tokeniser, model, texts[:32])
    features, default = embed(tokeniser, model, texts)
    ordered = embed(tokeniser, model, sorted(texts, key=len))[1]
    result = match_tokeniser.halfmoon("embed", name, texts, torch.get_num_threads())
    ours, apart = result["seconds"].item(), (torch.tensor(result["features"]) - features).abs().max()
    print(f"{len(texts)} texts: halfmoon {ours:.2f} s; default {default:.2f} s ({default / ours:.2f}x); "
          f"sorted {ordered:.2f} s ({ordered / ours:.2f}x); features differ by {apart:.0e} at most")


if __name__ == "__main__":
    main(*sys.argv[1:])
