import pytest
import torch

from tsg_bench.runs.profiling import hardware, profile

pytestmark = [pytest.mark.cuda, pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA card")]


def test_the_peak_counts_what_is_resident_and_forgets_earlier_peaks():
    device = torch.device("cuda", 0)
    weights = torch.empty(64 << 20, dtype=torch.uint8, device=device)
    torch.empty(512 << 20, dtype=torch.uint8, device=device)
    resident = torch.cuda.memory_allocated(device)
    _, seconds, peak = profile(lambda: weights.clone().numel(), device)
    assert peak == resident + (64 << 20) and seconds > 0
    assert hardware(device) == torch.cuda.get_device_name(device)
