#!/bin/bash
# usage: unshare --net --mount --uts --pid --fork --mount-proc slurm_cluster.sh LOG_FOLDER
# A Slurm of four nodes, each with its own network, host name and four make-believe GPUs. It prints
# "ready", and lives until its standard input closes. As this is the first process of its namespaces,
# the kernel then removes every daemon, job, link and mount, and touches nothing else.
set -euo pipefail
[[ $$ -eq 1 ]] || { echo "this must run in namespaces of its own" >&2 && exit 2; }
logs=$1 home=/run/cluster net=10.77.0
export SLURM_CONF=$home/slurm.conf PATH=$PATH:/usr/sbin:/sbin

patiently() {
    local deadline=$((SECONDS + 180))
    until "$@"; do
        ((SECONDS < deadline)) || { echo "gave up waiting for: $*" >&2 && exit 1; }
        sleep 0.1
    done
}

mount -t tmpfs -o mode=755 cluster /run
mount -t tmpfs cluster /dev/shm
mkdir -m 755 $home $home/{state,spool,spool/n{1..4},tmp,dev}
for i in 0 1 2 3; do mknod $home/dev/gpu$i c 1 3; done
{
    echo "127.0.0.1 localhost"
    echo "$net.254 head"
    for i in 1 2 3 4; do echo "$net.$i n$i"; done
} >$home/hosts
mount --bind $home/hosts /etc/hosts
hostname head

# The time-outs are long, as the machine may be busy.
cat >$SLURM_CONF <<END
ClusterName=test
SlurmctldHost=head($net.254)
SlurmUser=root
AuthInfo=socket=$home/munge.sock
StateSaveLocation=$home/state
SlurmdSpoolDir=$home/spool/%n
TmpFS=$home/spool/%n
SlurmctldPidFile=$home/slurmctld.pid
SlurmdPidFile=$home/%n.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SelectTypeParameters=CR_Core
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
MessageTimeout=100
TCPTimeout=60
BatchStartTimeout=300
SlurmdTimeout=0
MinJobAge=3600
ReturnToService=2
MailProg=/bin/true
GresTypes=gpu
NodeName=n[1-4] NodeAddr=$net.[1-4] CPUs=16 RealMemory=4000 Gres=gpu:4
PartitionName=gpu Nodes=ALL Default=YES State=UP
PartitionName=other Nodes=ALL State=UP
END
echo "NodeName=n[1-4] Name=gpu File=$home/dev/gpu[0-3]" >$home/gres.conf
echo "CgroupPlugin=cgroup/v1" >$home/cgroup.conf

ip link set lo up
ip link add switch type bridge
ip address add $net.254/24 dev switch
ip link set switch up

mungekey --create --keyfile=$home/munge.key
munged --key-file=$home/munge.key --socket=$home/munge.sock --pid-file=$home/munge.pid \
    --log-file=$home/munge.log --seed-file=$home/munge.seed </dev/null >&2
slurmctld -D -c &>"$logs/slurmctld.log" &

# nsenter, as `ip netns exec` would hide the control groups from slurmd.
for i in 1 2 3 4; do
    touch $home/n$i.{net,uts}
    unshare --net=$home/n$i.net --uts=$home/n$i.uts hostname n$i
    on_node=(nsenter "--net=$home/n$i.net" "--uts=$home/n$i.uts")
    ip link add port$i type veth peer name eth0 netns $home/n$i.net
    ip link set port$i master switch up
    "${on_node[@]}" sh -ec "ip link set lo up; ip address add $net.$i/24 dev eth0; ip link set eth0 up"
    "${on_node[@]}" slurmd -D -N n$i &>"$logs/n$i.log" &
done

all_idle() { [[ $(sinfo --noheader --partition=gpu --format='%D %T') == "4 idle" ]]; }
patiently all_idle
echo ready
read -r _ || true
