# Runs as root in the machine. Each check prints ROW|what|found|status.
set -u
exec 2>&1
UNITS=(swarmopt swarmopt-agent)

check() { "${@:3}"; echo "ROW|$1|$2|$?"; }
await() { local end=$((SECONDS + 150)); until "$@" >/dev/null 2>&1; do ((SECONDS < end)) || return 1; sleep 2; done; }
show() { systemctl show --value -p "$1" "${UNITS[@]}" | xargs; }
shows() { [[ $(show "$1") == "$2" ]]; }
logged() { (($(journalctl -q -o cat -u "$1" | grep -c "$2") >= ${3:-1})); }
task() { docker ps -q --no-trunc --filter label=com.docker.swarm.service.name=batch; }
protected() { cat "/sys/fs/cgroup/system.slice/docker-$(task).scope/memory.low"; }
is_limited() { [[ $(protected) == 67108864 ]]; }
is_counted() { [[ $(docker exec "$(task)" cat /proc/sys/net/netfilter/nf_conntrack_acct) == 1 ]]; }
is_reporting() { [[ $(ss -Htn state established dport = :7947) ]]; }

start_swarm() {
  mkdir -p /tmp/image/bin
  cp /usr/bin/busybox /tmp/image/bin/
  for applet in cat sleep; do ln -s busybox "/tmp/image/bin/$applet"; done
  tar -C /tmp/image -c . | docker import - lab/busybox
  docker swarm init --advertise-addr 127.0.0.1 >/dev/null
  docker network create --driver overlay shop
  docker service create --detach --no-resolve-image --name batch --network shop --stop-grace-period 0s \
    --label swarmopt.memory-soft=64m lab/busybox sleep 1d
}

start_swarm &
ln -s /job/prefix/bin/{node,swarmopt} /usr/local/bin/
swarmopt init >/dev/null
cp /job/prefix/lib/node_modules/swarmopt/systemd/*.{service,timer} /etc/systemd/system/
wait
systemctl enable --quiet --now "${UNITS[@]}"
check "The daemon and the agent start" "$(show ActiveState)" shows ActiveState "active active"
pids=$(show MainPID)

faults=$(systemd-analyze verify /etc/systemd/system/swarmopt* 2>&1 | xargs)
check "systemd-analyze verify" "${faults:-no faults}" test -z "$faults"
for unit in "${UNITS[@]}" swarmopt-rebalance; do
  score=$(systemd-analyze security "$unit" | sed -En 's/.*exposure level.*: ([0-9.]+).*/\1/p')
  check "Exposure of $unit" "$score" test "${score/./}" -le 30
done
check "A limit is written from the sandbox" "memory.low" await is_limited
check "Byte counts are turned on from the sandbox" "nf_conntrack_acct" await is_counted
check "The agent reports" "a connection to 7947" await is_reporting

systemctl reload swarmopt
await logged swarmopt "daemon started" 2 && await shows ActiveState "active active"
status=$?
check "A reload starts the daemon anew" "$(show ActiveState)" test $status = 0

old=$(task)
systemctl restart docker
await is_limited
status=$?
check "After a restart of Docker, the new task is limited" "$(protected) bytes" test $status = 0 -a "$(task)" != "$old"
check "Both are still the same processes" "restarts: $(show NRestarts)" shows MainPID "$pids"

kill -STOP $pids
hung=$SECONDS
systemctl start swarmopt-rebalance.timer
check "The timer is set" "$(systemctl is-active swarmopt-rebalance.timer)" systemctl -q is-active swarmopt-rebalance.timer
systemctl stop swarmopt-rebalance.timer
await shows NRestarts "1 1"
took=$((SECONDS - hung))
await shows ActiveState "active active" && logged swarmopt "Watchdog timeout" && logged swarmopt-agent "Watchdog timeout"
status=$?
check "Hung, both are restarted by the watchdog" "after $took s" test $status = 0

systemctl stop swarmopt
check "The daemon stops cleanly" "$(show Result | cut -d' ' -f1)" test "$(show Result | cut -d' ' -f1)" = success
# With minutes of history at most, it gets as far as judging the data.
systemctl start swarmopt-rebalance 2>/dev/null
check "rebalance runs in its sandbox" "it holds still on thin data" logged swarmopt-rebalance "Not acting"
swarmopt uninstall --yes
check "uninstall takes the limit off" "$(protected) bytes" test "$(protected)" = 0 -a -z "$(docker config ls -q)"

journalctl -q -o short-monotonic -u 'swarmopt*' | cut -c1-260
