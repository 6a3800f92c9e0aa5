"""Device selection, and the code for other devices than the CPU."""

import os
import subprocess
import sys

import pytest
import torch

from morphdata.devices import select_device
from morphdata.errors import InputError
from tests.helpers.commands import ROOT


def test_selecting_the_cpu_does_not_import_torch():
    script = """
import sys, morphdata, morphdata.devices as devices
devices._has_gpu_driver = lambda: False
print(devices.select_device("cpu"), devices.select_device(None), "torch" in sys.modules)
"""
    output = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert output.split() == ["cpu", "cpu", "False"]


def test_the_default_device_is_cuda_if_available(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert select_device(None) == "cpu"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch, "ones", lambda size, device: torch.zeros(size))
    assert select_device(None) == "cuda"
    assert select_device("mps") == "mps"


@pytest.mark.parametrize("name", ["nowhere", "cuda:99", "cuda:x", "meta", "hpu", "xla"])
def test_an_unusable_device_is_a_one_line_input_error(name):
    with pytest.raises(InputError, match=rf"^cannot use the device {name}: .{{10,400}}$"):
        select_device(name)


@pytest.mark.slow
def test_networks_run_on_a_device_without_float64(tmp_path):
    module = "tests/morphoscope/test_gpu_networks.py"
    command = [sys.executable, "-m", "pytest", "-q", "--tb=short", "-m", "not gpu", module]
    command += ["--basetemp", str(tmp_path)]
    environment = os.environ | {"SIMULATED_DEVICE": "1"}
    result = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-6000:] + result.stderr[-2000:]
    assert "skipped" not in result.stdout.splitlines()[-1]
