"""shard_map needs several devices, which JAX must be told of before it is first used."""

import os

os.environ.setdefault("JAX_NUM_CPU_DEVICES", "2")
