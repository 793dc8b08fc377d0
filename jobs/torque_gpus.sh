#!/bin/bash
# usage: torque_gpus.sh HOST-gpuI,HOST-gpuJ,... COMMAND...
# Starts a rank that sees only the GPUs that Torque gave the job on its host, unless Torque saw to that.
if [[ -z ${CUDA_VISIBLE_DEVICES+set} ]]; then
    IFS=, read -ra entries <<<"$1"
    mine='' here=$(uname -n)
    for entry in "${entries[@]}"; do
        host=${entry%-gpu*}
        [[ ${host%%.*} != "${here%%.*}" ]] || mine+=${mine:+,}${entry##*-gpu}
    done
    export CUDA_VISIBLE_DEVICES=$mine
fi
exec "${@:2}"
