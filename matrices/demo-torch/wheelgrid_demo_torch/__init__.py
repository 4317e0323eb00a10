"""a*x + y as a torch operator."""

import importlib

import torch

# It needs torch's libraries loaded, and registers the operator as it loads.
importlib.import_module("wheelgrid_demo_torch._ops")
saxpy = torch.ops.wheelgrid_demo.saxpy
