"""KeOps, with the formulas, the scheme and the block size that it runs fastest with."""

import math

import numpy as np
from bench.peers.common import Timed, need_module, torch_on_a_gpu
from bench.section import Entrant, UnavailableError

BLOCK_SIZES = (192, 512, 1024)
LARGEST_FOR_2D = 2**15

SQUARED = "SqDist(x,s)"
SWIRL = "Concat(Concat({},{}),{})".format(
    *(f"Elem(w,{a})*Elem(x-s,{b})-Elem(w,{b})*Elem(x-s,{a})" for a, b in ((1, 2), (2, 0), (0, 1)))
)


def horner(name, count, variable):
    text = f"Elem({name},{count - 1})"
    for power in reversed(range(count - 1)):
        text = f"(Elem({name},{power})+{variable}*{text})"
    return text


def with_gradient(k, slope):
    """The sums are k W x d, k W and (k'/rho) (W x d) d."""
    return f"Concat(Concat({k}*{SWIRL},{k}*w),TensorProd({slope}*{SWIRL},x-s))"


def gaussian_with_gradient(workload):
    """KeOps has no erf. Outside the core this takes formula 7.1.26 of Abramowitz and Stegun, which
    is good to 1.5e-7, and inside it a series."""
    terms = [(-0.5) ** n / math.factorial(n) * math.sqrt(2 / math.pi) for n in range(8)]
    constants = {
        "a": [0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429],
        "b": [0.3275911 / math.sqrt(2), math.sqrt(2 / math.pi), -0.5],
        "f": [term / (2 * n + 3) for n, term in enumerate(terms)],
        "g": [-term / (2 * n + 5) for n, term in enumerate(terms)],
    }
    u2 = f"({SQUARED}*Square(h))"
    over_u = f"Rsqrt({u2})"
    t = f"Inv(IntCst(1)+Elem(b,0)*{u2}*{over_u})"
    decay = f"Exp(Elem(b,2)*{u2})"
    erf = f"(IntCst(1)-{t}*{horner('a', 5, t)}*{decay})"
    outer_k = f"(({erf}*{over_u}-Elem(b,1)*{decay})*Square({over_u}))"
    outer_slope = f"((Elem(b,1)*{decay}-IntCst(3)*{outer_k})*Square({over_u}))"
    k = f"(IfElse({u2}-IntCst(1),{outer_k},{horner('f', 8, u2)})*h*Square(h))"
    slope = f"(IfElse({u2}-IntCst(1),{outer_slope},{horner('g', 8, u2)})*h*Square(Square(h)))"
    parameters = {f"{name}=Pm({len(values)})": values for name, values in constants.items()}
    inverse = 1 / np.asarray(workload.core_size)[..., None]
    return with_gradient(k, slope), {"h=Vj(1)" if workload.rich else "h=Pm(1)": inverse, **parameters}


def formula(workload):
    """Its text, and {alias: array}."""
    extras = {"c=Pm(1)": [workload.core_size]}
    if workload.kernel == "gaussian-erf":
        text, extras = gaussian_with_gradient(workload)
    elif "gradient" in workload.outputs:
        phi = f"Rsqrt({SQUARED}+Square(c))"
        k = f"({phi}*Square({phi}))"
        text = with_gradient(k, f"(IntCst(-3)*{k}*Square({phi}))")
    elif workload.kernel == "offset":
        text = f"Inv(Sqrt({SQUARED})*Square(Sqrt({SQUARED})+c))*{SWIRL}"
    else:
        cube = f"Square({SQUARED}+Square(c))*({SQUARED}+Square(c))"
        k = f"Inv(Sqrt({cube}))" if workload.precision == "single" else f"Rsqrt({cube})"
        text = f"{k}*{SWIRL}"
    arrays = {"x=Vi(3)": workload.points, "s=Vj(3)": workload.position, "w=Vj(3)": workload.strength}
    dtype = workload.position.dtype
    return text, {alias: np.asarray(a, dtype) for alias, a in {**arrays, **extras}.items()}


def outputs_of(sums):
    sums = sums.astype(float) / (4 * math.pi)
    if sums.shape[1] == 3:
        return {"curl": sums}
    turn = np.cross(sums[:, None, 3:6], np.eye(3)).transpose(0, 2, 1)
    return {"curl": sums[:, :3], "gradient": sums[:, 6:].reshape(-1, 3, 3) + turn}


def enter(workload):
    torch = torch_on_a_gpu()
    pykeops = need_module("pykeops")
    if not need_module("pykeops.config").gpu_available:
        raise UnavailableError("KeOps sees no GPU, and would use the CPU")
    text, arrays = formula(workload)
    reduction = need_module("pykeops.torch").Genred(
        text, list(arrays), reduction_op="Sum", axis=1, sum_scheme="block_sum"
    )
    tensors = [torch.from_numpy(array).cuda() for array in arrays.values()]
    scheme = "GPU_2D" if workload.count <= LARGEST_FOR_2D else "GPU_1D"
    timed = Timed(lambda: reduction(*tensors, backend=scheme), torch.cuda.synchronize)
    compiled = need_module("pykeops.common.keops_io").keops_binder["nvrtc"].library

    def run_with(block_size):
        for routine in compiled.values():
            routine.params.cuda_block_size = block_size
        return timed()

    timed()
    trials = {}
    for block_size in BLOCK_SIZES:
        try:
            trials[block_size] = min(
                run_with(block_size) for _ in range(3 if workload.count < 2**20 else 1)
            )
        except RuntimeError:  # a long formula has too many registers for a large block
            if not trials:
                raise
    best = min(trials, key=trials.get)
    detail = f"{pykeops.__version__}, {scheme}, blocks of {best}"
    return Entrant(lambda: run_with(best), lambda: outputs_of(timed.value.cpu().numpy()), detail)
