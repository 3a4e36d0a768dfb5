"""The `hubert` workload, on the model of `transformers` without dropout or masking. Importing it adds it to the peer."""

import torch
import torch.nn.functional as F
import torch_steps
from torch import nn


class Classifier(nn.Module):
    def __init__(self, classes):
        super().__init__()
        import transformers

        plain = dict(hidden_dropout=0, activation_dropout=0, attention_dropout=0, layerdrop=0, mask_time_prob=0)
        self.encoder = transformers.HubertModel(transformers.HubertConfig(**plain))
        self.encoder.feature_extractor._requires_grad = False  # of the wave
        # halfmoon trains the product of the weight norm's two factors.
        nn.utils.parametrize.remove_parametrizations(self.encoder.encoder.pos_conv_embed.conv, "weight")
        self.head = nn.Linear(768, classes)

    def forward(self, waves):
        return self.head(self.encoder(waves).last_hidden_state.mean(1)).float()


def fixmatch_loss(model, labels, keep, trained, weak):
    """The weak view is a pass of its own, without gradient."""
    with torch.no_grad():
        guess = model(weak).argmax(1)
    labelled, strong = model(trained).chunk(2)
    return F.cross_entropy(labelled, labels) + (F.cross_entropy(strong, guess, reduction="none") * keep).mean()


def hubert():
    """FixMatch, HuBERT-base: 4 labelled and 4 unlabelled clips of one second."""
    batch = torch.randint(10, (4,)), torch.arange(4) % 2 == 0, torch.randn(8, 16000), torch.randn(4, 16000)
    return Classifier(10), fixmatch_loss, batch, torch.optim.AdamW


torch_steps.WORKLOADS["hubert"] = hubert
