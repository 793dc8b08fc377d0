#!/bin/bash
# One run of nbody_curl under Slurm, started by mpirun. jobs/submit adds the site's settings; by hand:
#   sbatch --nodes=2 --ntasks-per-node=4 --gres=gpu:4 jobs/mpirun.slurm input.h5 -o result.h5
#SBATCH --job-name=nbody_curl
#SBATCH --time=00:30:00

# The scheduler runs a copy of this file, which has to look for the others.
for jobs in "${NBC_JOBS:-}" jobs .; do [[ -f $jobs/nbc_common.sh ]] && break; done
# shellcheck source=jobs/nbc_common.sh
source "$jobs/nbc_common.sh" || exit 2

nbc_read_slurm_job
nbc_command "$@"
nbc_slurm_mpirun
