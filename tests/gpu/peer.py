"""peer.py WORKLOAD MODE DEVICE TURN: compiles and warms up one of PyTorch's workloads, waits until the
file TURN exists, and then times it. Several can so compile at once, and be timed one at a time."""

import json
import os
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "peer"))
import torch
import torch_steps

workload, mode, device, turn = sys.argv[1:]
torch.set_default_device(device)
torch_steps.measure(workload, mode, device, 0)
print("ready", flush=True)
while not Path(turn).exists():
    time.sleep(0.02)
print(json.dumps(torch_steps.measure(workload, mode, device, 1)), flush=True)
os._exit(0)  # the compiler's workers take seconds to shut down
