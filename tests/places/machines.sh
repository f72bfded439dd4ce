#!/usr/bin/env bash
# Starts two machines, h1 and h2, as sshd hosts or as the clients of a Nomad server. Each has its own address,
# name, home and /tmp. They can reach nothing but each other, and they end when the input closes.
#
# Usage, as root and in new network, mount and PID namespaces:
#   machines.sh ssh FOLDER HELMROOM
#   machines.sh nomad FOLDER HELMROOM NOMAD
# FOLDER/h1 is h1's /mnt, and FOLDER/shared is /mnt/shared on both. `ip link set h1 down` cuts h1's link.
set -euo pipefail
kind=$1 folder=$2 helmroom=$3
[ $$ = 1 ] || { echo "this needs namespaces of its own" >&2; exit 2; }

mount -t tmpfs tmpfs /run
mkdir /run/machines /run/bin /run/sshd
chmod 755 "$folder"
mount --bind "$folder" /run/machines
cd /run/machines
share_program() { touch "$2"; mount --bind -o ro "$1" "$2"; }
[ "$kind" = ssh ] || share_program "$4" /run/bin/nomad
export HOME=/mnt/home PATH=/mnt/bin:/usr/local/bin:/usr/bin:/bin:/usr/sbin:/sbin:/run/bin
unset TMPDIR

ip link set lo up
ip link add bridge0 type bridge
ip addr add 10.77.0.254/24 dev bridge0
ip link set bridge0 up
mkdir -m 777 shared
for number in 1 2; do
  host=h$number
  ip netns add $host
  ip link add $host type veth peer name eth0 netns $host
  ip link set $host master bridge0 up
  ip -n $host addr add 10.77.0.$number/24 dev eth0
  ip -n $host link set eth0 up
  ip -n $host link set lo up
  mkdir -p $host/{bin,home,shared,tmp}
  chmod 1777 $host/tmp
  [ "$kind" = ssh ] || chown nobody $host/home
  share_program "$helmroom" $host/bin/helmroom
  mount --bind shared $host/shared
done

start_on() {
  # shellcheck disable=SC2016
  nsenter --net="/run/netns/$1" unshare --uts --mount sh -ec \
    'hostname "$0"; mount --rbind "$0" /mnt; mount --bind /mnt/tmp /tmp; exec "$@"' "$@" >"$1.log" 2>&1 </dev/null &
}

await() {
  for _ in $(seq 1200); do
    "$@" && return
    sleep 0.1
  done
  tail -n 20 ./*.log >&2
  exit 1
}

start_sshd() {
  ssh-keygen -qt ed25519 -N '' -f key
  for number in 1 2; do
    host=h$number
    ssh-keygen -qt ed25519 -N '' -f $host.key
    echo "10.77.0.$number $(cat $host.key.pub)" >>known_hosts
    cat >$host.conf <<END
ListenAddress 10.77.0.$number
HostKey $PWD/$host.key
AuthorizedKeysFile $PWD/key.pub
StrictModes no
UsePAM no
PasswordAuthentication no
PermitUserRC no
PidFile none
MaxStartups 100
SetEnv HOME=$HOME PATH=$PATH
END
    printf 'Host %s\n  HostName 10.77.0.%s\n' $host $number >>ssh_config
    start_on $host /usr/sbin/sshd -De -f "$PWD/$host.conf"
  done
  cat >>ssh_config <<END
Host *
  User root
  IdentityFile "$folder/key"
  IdentitiesOnly yes
  UserKnownHostsFile "$folder/known_hosts"
END
  for host in h1 h2; do await grep -qs listening $host.log; done
}

agent_settings() {
  mkdir "$1.data"
  chown nobody "$1.data"
  cat <<END
name = "$1"
data_dir = "$PWD/$1.data/state"
bind_addr = "$2"
disable_update_check = true
consul {
  auto_advertise = false
  server_auto_join = false
  client_auto_join = false
}
END
}

both_are_ready() { [ "$(nomad node status -address=http://10.77.0.254:4646 | grep -c ready)" = 2 ]; }

start_nomad() {
  # An agent that is not root leaves the cgroups alone.
  agent=(setpriv --reuid nobody --regid nogroup --clear-groups nomad agent -config)
  agent_settings server 10.77.0.254 >server.hcl
  printf 'server {\n  enabled = true\n  bootstrap_expect = 1\n}\n' >>server.hcl
  "${agent[@]}" server.hcl >server.log 2>&1 </dev/null &
  await grep -qs 'leadership acquired' server.log
  for number in 1 2; do
    host=h$number
    agent_settings $host 10.77.0.$number >$host.hcl
    cat >>$host.hcl <<END
client {
  enabled = true
  servers = ["10.77.0.254"]
  network_interface = "eth0"
  # The scheduler only counts these, so they need not be the machine's.
  cpu_total_compute = 64000
  memory_total_mb = 128000
  gc_disk_usage_threshold = 100
  options = {
    # By default Nomad asks the cloud metadata address, and a local Consul and Vault.
    "fingerprint.denylist" = "env_aws,env_gce,env_azure,env_digitalocean,consul,vault"
    "driver.allowlist" = "raw_exec"
  }
}
plugin "raw_exec" {
  config { enabled = true }
}
END
    start_on $host "${agent[@]}" "$PWD/$host.hcl"
  done
  await both_are_ready
}

if [ "$kind" = ssh ]; then start_sshd; else start_nomad; fi
echo ready
read -r _ || true
