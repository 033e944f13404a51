"""The modelled GPU, and the cost model behind `model_cycles`."""

import math
from dataclasses import dataclass


@dataclass(frozen=True)
class Model:
    """Sizes follow NVIDIA's Tesla T4. Rates and latencies are round figures for its generation."""

    name: str = "Tesla T4"
    multiprocessors: int = 40
    max_warps: int = 32
    max_blocks: int = 16
    max_shared_bytes: int = 64 << 10
    memory_bytes: int = 16 << 30
    l1_bytes: int = 64 << 10
    l2_bytes: int = 4 << 20

    # Per cycle: the first two for one multiprocessor, the others for the whole GPU.
    issue_slots: int = 4
    l1_sectors: int = 2
    l2_sectors: int = 25
    dram_bytes: int = 200

    # In cycles.
    instruction_latency: int = 4
    shared_latency: int = 24
    l1_latency: int = 32
    l2_latency: int = 200
    dram_latency: int = 450
    atomic_interval: int = 2


MODEL = Model()


@dataclass(frozen=True)
class Work:
    """What a launch asked of the GPU: in all, and of its most demanding block."""

    multiprocessors: int
    resident_blocks: int
    instructions: int
    block_instructions: int
    l1_cycles: int
    block_l1_cycles: int
    latency: int
    block_latency: int
    l2_sectors: int
    dram_bytes: int
    atomics_on_one_address: int


def cycles(work: Work) -> int:
    """A launch takes as long as its scarcest resource needs."""
    issue = max(work.instructions / work.multiprocessors, work.block_instructions)
    return math.ceil(
        max(
            issue / MODEL.issue_slots,
            max(work.l1_cycles / work.multiprocessors, work.block_l1_cycles),
            work.l2_sectors / MODEL.l2_sectors,
            work.dram_bytes / MODEL.dram_bytes,
            work.atomics_on_one_address * MODEL.atomic_interval,
            max(work.latency / work.resident_blocks, work.block_latency),
        )
    )
