#!/bin/bash
# `nbody_curl advance` under Slurm, in as many jobs as it takes: each saves before its time is up and
# submits the next. jobs/submit adds the site's settings; by hand:
#   sbatch --nodes=2 --ntasks-per-node=4 --gres=gpu:4 jobs/advance.slurm input.h5 -o run --dt 0.01 --steps 9000
#SBATCH --job-name=nbody_curl
#SBATCH --time=00:30:00

# The scheduler runs a copy of this file, which has to look for the others.
for jobs in "${NBC_JOBS:-}" jobs .; do [[ -f $jobs/nbc_common.sh ]] && break; done
# shellcheck source=jobs/nbc_common.sh
source "$jobs/nbc_common.sh" || exit 2

nbc_read_slurm_job
[[ ${1:-} != advance ]] || shift
[[ $NBC_LAUNCHER =~ ^(srun|mpirun)$ ]] || nbc_fail "NBC_LAUNCHER must be srun or mpirun"

folder='' previous=''
for word in "$@"; do
    [[ $previous != -o && $previous != --output ]] || folder=$word
    [[ $word != --output=* ]] || folder=${word#*=}
    previous=$word
done
[[ -n $folder ]] || nbc_fail "advance needs -o DIR"

# Slurm writes [[days-]hours:]minutes:seconds; anything else means no limit.
seconds_of() {
    [[ $1 =~ ^((([0-9]+)-)?([0-9]+):)?([0-9]+):([0-9]+)$ ]] || return 0
    local part=("${BASH_REMATCH[@]}")
    echo $((((10#0${part[3]} * 24 + 10#0${part[4]}) * 60 + 10#${part[5]}) * 60 + 10#${part[6]}))
}

snapshots() { find "$folder/" -maxdepth 1 -name 'step_*.h5' 2>/dev/null | sort; }

# The program keeps its own clock, as the signal at the limit may leave it no time to save.
times=$(squeue --noheader --jobs="$SLURM_JOB_ID" --format='%l %L') ||
    nbc_fail "squeue did not say how much time is left"
limit=$(seconds_of "${times% *}") left=$(seconds_of "${times#* }")
wall_time=()
if [[ -n $left ]]; then
    wall_time=(--wall-time $((left > 240 ? left - 60 : left * 3 / 4 + 1)))
    printf -v NBC_TIME '%02d:%02d:%02d' $((limit / 3600)) $((limit / 60 % 60)) $((limit % 60))
    export NBC_TIME
fi

# Always resuming is safe: the program refuses a directory that another input began.
before=$(snapshots)
nbc_command advance --resume "${wall_time[@]}" "$@"
"nbc_slurm_$NBC_LAUNCHER"
status=$?
((status == 75)) || exit $status

if [[ $(snapshots) == "$before" ]]; then
    echo "nbody_curl jobs: this job saved no new step, so no other follows; give it more time" >&2
    exit 75
fi
NBC_QUEUE=${SLURM_JOB_PARTITION:-$NBC_QUEUE} NBC_ACCOUNT=${SLURM_JOB_ACCOUNT:-$NBC_ACCOUNT}
export "${!NBC_@}"
next=$("$NBC_JOBS/submit" --scheduler slurm --name "$SLURM_JOB_NAME" --nodes "$nodes" --ranks "$ranks" \
    --ranks-per-node "$per_node" --after "$SLURM_JOB_ID" advance "$@") || exit
echo "Going on in job $next."
