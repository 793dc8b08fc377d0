#!/bin/bash
# Runs its arguments once, with the site's modules loaded: the job that draws a scaling study.
#PBS -S /bin/bash
#PBS -j oe
# shellcheck source=jobs/nbc_common.sh
source "$NBC_JOBS/nbc_common.sh" || exit 2

nbc_load_modules
exec "$@"
