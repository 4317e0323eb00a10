"""a*x + y on a GPU when the wheel has code for one and one is there, or else on the CPU."""

from wheelgrid_demo._core import build_info, gpu_count, saxpy, sum_file

__all__ = ["build_info", "gpu_count", "saxpy", "sum_file"]
