# shellcheck shell=bash
# What the job scripts and `submit` share. Sourcing it reads the site's settings.

nbc_fail() {
    echo "nbody_curl jobs: $*" >&2
    exit 2
}

NBC_JOBS=$(CDPATH='' cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)
if [[ -n ${NBC_SITE:-} ]]; then
    [[ -f $NBC_SITE ]] || nbc_fail "NBC_SITE names $NBC_SITE, which is not a file"
    [[ $NBC_SITE == /* ]] || NBC_SITE=$PWD/$NBC_SITE
fi

# The environment wins over the files, as it is what carries submit's options into the job.
nbc_given=()
for nbc_name in "${!NBC_@}"; do nbc_given+=("$nbc_name=${!nbc_name}"); done
# shellcheck source=jobs/site.sh
source "$NBC_JOBS/site.sh"
# shellcheck source=/dev/null
[[ -z ${NBC_SITE:-} ]] || source "$NBC_SITE"
export "${nbc_given[@]}"

nbc_need_count() {
    [[ $2 =~ ^[1-9][0-9]{0,8}$ ]] || nbc_fail "$1 must be a positive whole number, not '$2'"
}

# nbc_plan NODES RANKS PER_NODE, any of which may be empty: sets nodes, ranks, per_node and gpus
# (a node). Unless told otherwise, a node holds a rank for each GPU, or as many as its cores allow.
# shellcheck disable=SC2034
nbc_plan() {
    nodes=$1 ranks=$2 per_node=$3 gpus=$NBC_GPUS_PER_NODE
    [[ -z $nodes ]] || nbc_need_count --nodes "$nodes"
    [[ -z $ranks ]] || nbc_need_count --ranks "$ranks"
    [[ -z $per_node ]] || nbc_need_count --ranks-per-node "$per_node"
    [[ $gpus == 0 ]] || nbc_need_count NBC_GPUS_PER_NODE "$gpus"
    nbc_need_count NBC_CORES_PER_NODE "$NBC_CORES_PER_NODE"
    nbc_need_count NBC_CORES_PER_RANK "$NBC_CORES_PER_RANK"
    case $NBC_BACKEND in
    cpu) gpus=0 ;;
    cuda | opencl | auto | fastest) ;;
    *) nbc_fail "the back end must be cuda, opencl or cpu, not '$NBC_BACKEND'" ;;
    esac
    if [[ $NBC_SCHEDULER == local ]]; then
        [[ ${nodes:=1} == 1 ]] || nbc_fail "the local scheduler has one node; use --ranks"
        ranks=${ranks:-${per_node:-1}}
        per_node=$ranks
        return
    fi
    local room=$((NBC_CORES_PER_NODE / NBC_CORES_PER_RANK))
    ((room > 0)) || nbc_fail "NBC_CORES_PER_RANK is more than NBC_CORES_PER_NODE"
    local most=${per_node:-$((gpus > 0 && gpus < room ? gpus : room))}
    : "${ranks:=$((${nodes:-1} * most))}"
    : "${nodes:=$(((ranks + most - 1) / most))}"
    : "${per_node:=$(((ranks + nodes - 1) / nodes))}"
    ((per_node <= room && ranks <= nodes * per_node)) ||
        nbc_fail "$ranks ranks do not fit on $nodes node(s); see NBC_CORES_PER_NODE in site.sh"
    ((ranks > (nodes - 1) * per_node)) ||
        nbc_fail "$ranks ranks, $per_node to a node, would leave one of $nodes nodes empty"
    gpus=$((gpus < per_node ? gpus : per_node))
}

nbc_load_modules() {
    [[ -n $NBC_MODULES ]] || return 0
    # Only a login shell defines `module`.
    # shellcheck source=/dev/null
    type module &>/dev/null || source /etc/profile
    local modules
    read -ra modules <<<"$NBC_MODULES"
    module load "${modules[@]}" || nbc_fail "cannot load the modules $NBC_MODULES"
}

nbc_find_program() {
    local place
    for place in "$NBC_JOBS/../build" "$NBC_JOBS/../../../bin"; do
        [[ -n $NBC_PROGRAM || ! -x $place/nbody_curl ]] || NBC_PROGRAM=$place/nbody_curl
    done
    program=$(type -P "${NBC_PROGRAM:-nbody_curl}") ||
        nbc_fail "cannot find ${NBC_PROGRAM:-nbody_curl}; build it, or set NBC_PROGRAM in site.sh"
}

# nbc_command ARGUMENTS...: loads the modules, and sets the array `command` to what each rank runs.
# The site's choices come first, so that the arguments can override them.
nbc_command() {
    nbc_load_modules
    nbc_find_program
    local words=("$@")
    (($#)) || read -ra words <<<"${NBC_ARGUMENTS:-}"
    local choices=(--backend "$NBC_BACKEND" --threads "$NBC_CORES_PER_RANK")
    case ${words[0]:-} in
    solve | advance) command=("$program" "${words[0]}" "${choices[@]}" "${words[@]:1}") ;;
    generate | devices) command=("$program" "${words[@]}") ;;
    *) command=("$program" "${choices[@]}" "${words[@]}") ;;
    esac
    export CUDA_DEVICE_ORDER=${CUDA_DEVICE_ORDER:-PCI_BUS_ID}
}

# nbc_mpirun HOST_FILE MORE_OPEN_MPI_OPTIONS...: runs `command` on `ranks` ranks, `per_node` to a
# node. Left alone, mpirun fills the first node before it uses the next, and binds a rank to one core.
nbc_mpirun() {
    local options=() extra name
    if [[ $(mpirun --version 2>&1) =~ Open\ ?(MPI|RTE) ]]; then
        options=(--map-by "ppr:$per_node:node" --bind-to none "${@:2}")
        [[ -z $1 ]] || options+=(--hostfile "$1")
        # Ranks started through ssh inherit nothing.
        for name in PATH LD_LIBRARY_PATH CUDA_DEVICE_ORDER; do
            [[ -z ${!name:-} ]] || options+=(-x "$name")
        done
    else # Hydra: MPICH, Intel MPI and MVAPICH
        options=(-ppn "$per_node")
        [[ -z $1 ]] || options+=(-f "$1")
    fi
    read -ra extra <<<"$NBC_MPIRUN_OPTIONS"
    mpirun -np "$ranks" "${options[@]}" "${extra[@]}" "${command[@]}" </dev/null
}

# ---- Slurm ----

nbc_read_slurm_job() {
    [[ -n ${SLURM_JOB_ID:-} ]] || nbc_fail "this is a Slurm job: give it to jobs/submit or sbatch"
    nodes=$SLURM_JOB_NUM_NODES
    ranks=${NBC_RANKS:-${SLURM_NTASKS:-$((nodes * ${SLURM_NTASKS_PER_NODE:-1}))}}
    per_node=${SLURM_NTASKS_PER_NODE:-$(((ranks + nodes - 1) / nodes))}
    NBC_CORES_PER_RANK=${SLURM_CPUS_PER_TASK:-1}
}

# srun does not inherit the job's cores for each task in every version of Slurm.
nbc_slurm_srun() {
    local extra
    read -ra extra <<<"$NBC_SRUN_OPTIONS"
    srun --ntasks="$ranks" --cpus-per-task="$NBC_CORES_PER_RANK" "${extra[@]}" "${command[@]}"
}

nbc_slurm_mpirun() {
    [[ -z ${SLURM_GPUS_PER_TASK:-} ]] ||
        nbc_fail "under mpirun, --gpus-per-task hides all but one GPU of most nodes; use --gres=gpu:N"
    nbc_mpirun ""
}

# ---- PBS ----

# nbc_read_pbs_job LINES: the node file has that many lines for each rank.
nbc_read_pbs_job() {
    [[ -s ${PBS_NODEFILE:-} ]] || nbc_fail "PBS_NODEFILE lists no nodes: give this to jobs/submit or qsub"
    nodes=$(sort -u "$PBS_NODEFILE" | grep -c .)
    local slots=$(($(grep -c . "$PBS_NODEFILE") / $1))
    ((slots > 0)) || nbc_fail "the job has fewer cores than NBC_CORES_PER_RANK"
    ranks=${NBC_RANKS:-$slots}
    per_node=$(((slots + nodes - 1) / nodes))
}
