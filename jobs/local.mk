jobsdir = $(pkgdatadir)/jobs
dist_jobs_DATA = jobs/nbc_common.sh jobs/site.sh
dist_jobs_SCRIPTS = \
    jobs/advance.slurm \
    jobs/command.sh \
    jobs/local.sh \
    jobs/mpirun.slurm \
    jobs/pro.pbs \
    jobs/scaling \
    jobs/srun.slurm \
    jobs/submit \
    jobs/torque.pbs \
    jobs/torque_gpus.sh
