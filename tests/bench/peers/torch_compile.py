"""torch.compile on the formula written by component, which it fuses into one reduction."""

import math

import numpy as np
from bench.peers.common import Timed, torch_on_a_gpu
from bench.section import Entrant


def formula(kernel, core, sqrt, rsqrt):
    def curl(field, position, strength):
        """Each argument is (3, N)."""
        dx, dy, dz = (field[axis][:, None] - position[axis][None, :] for axis in range(3))
        wx, wy, wz = (strength[axis][None, :] for axis in range(3))
        squared = dx * dx + dy * dy + dz * dz
        if kernel == "rosenhead":
            k = rsqrt(squared + core * core) ** 3
        else:
            rho = sqrt(squared)
            k = 1 / (rho * (rho + core) ** 2)
        terms = (wy * dz - wz * dy, wz * dx - wx * dz, wx * dy - wy * dx)
        return [(k * term).sum(1) / (4 * math.pi) for term in terms]

    return curl


def enter(workload):
    torch = torch_on_a_gpu()
    torch.compiler.reset()  # past its limit of recompilations it would quietly stop compiling
    plain = formula(workload.kernel, workload.core_size, torch.sqrt, torch.rsqrt)
    compiled = torch.compile(plain, dynamic=False, fullgraph=True)
    arrays = (workload.points, workload.position, workload.strength)
    tensors = [torch.from_numpy(array.T.copy()).cuda() for array in arrays]
    run = Timed(lambda: compiled(*tensors), torch.cuda.synchronize)

    def result():
        return {"curl": np.stack([part.cpu().numpy() for part in run.value], axis=1)}

    return Entrant(run, result, f"torch {torch.__version__}")
