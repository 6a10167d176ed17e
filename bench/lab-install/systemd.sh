# Runs as root in the machine, whose Node is in /job/prefix/bin and on no PATH of systemd's. Each check prints ROW|what|found|status.
set -u
exec 2>&1
export PATH=/job/prefix/bin:$PATH
UNIT=/etc/systemd/system/swarmopt.service

check() { "${@:3}"; echo "ROW|$1|$2|$?"; }
await() { local end=$((SECONDS + 90)); until "$@" >/dev/null 2>&1; do ((SECONDS < end)) || return 1; sleep 2; done; }
timed() { echo "[$SECONDS s] swarmopt $*"; swarmopt "$@" | tee /tmp/said; status=${PIPESTATUS[0]}; }
show() { systemctl show --value -p "$1" swarmopt; }
container() { docker ps -q --no-trunc --filter "label=com.docker.swarm.service.name=$1"; }
protected() { cat "/sys/fs/cgroup/system.slice/docker-$(container batch).scope/memory.low"; }
protects() { [[ $(protected) == $(($1 * 1024 * 1024)) ]]; }
agent_said() { docker logs "$(container swarmopt-agent)" 2>&1 | grep -q "$1"; }
footprint() {
  docker service ls -q; docker config ls -q; docker secret ls -q; docker volume ls -q; docker ps -q
  docker node inspect self --format '{{json .Spec}}'
  find /etc/systemd /run -maxdepth 3 -name '*swarmopt*' -not -path '/run/systemd/*'
  systemctl list-units --all --no-legend 'swarmopt*'
  protected
}

docker import /job/node-image.tar node:22-slim >/dev/null &
docker swarm init --advertise-addr 127.0.0.1 >/dev/null
wait
docker service create --detach --no-resolve-image --name batch --network host --stop-grace-period 0s \
  --label swarmopt.memory-soft=64m node:22-slim sleep 1d >/dev/null
await protects 0
footprint >/tmp/before

start=$SECONDS
timed install --yes
state="$(show ActiveState), $(show UnitFileState)"
check "A fresh install, with Node outside /usr" "$state, after $((SECONDS - start)) s" test "$status $state" = "0 active, enabled"
# As with a second daemon, so that the agent's container meets a node with systemd.
docker service update --detach --no-resolve-image --constraint-rm "node.id != $(docker info -f '{{.Swarm.NodeID}}')" swarmopt-agent >/dev/null
faults=$(systemd-analyze verify $UNIT 2>&1 | xargs)
check "systemd-analyze verify" "${faults:-no faults}" test -z "$faults"
check "The daemon limits a task" "memory.low" await protects 64
await agent_said '"service":"batch"'
reported=$?
echo 0 >"/sys/fs/cgroup/system.slice/docker-$(container batch).scope/memory.low"
await protects 64 && ((reported == 0)) && agent_said "from cgroup-v2" && grep -q "$(container batch)" /run/swarmopt-agent/limits-*.json
check "The agent's container measures and limits on this node" "cgroup v2" test $? = 0
docker logs "$(container swarmopt-agent)" 2>&1 | cut -c1-260

timed uninstall --yes
differs=$(footprint | diff /tmp/before - | xargs)
check "What differs after uninstall" "${differs:-nothing}" test "$status$differs" = 0
check "The history is kept" "swarmopt.db" test -f /var/lib/swarmopt/swarmopt.db
rm -rf /etc/swarmopt /var/lib/swarmopt

echo "[$SECONDS s] release 0.1.0, by its manual"
ln -s /job/prefix/bin/node /usr/local/bin/node
ln -s /job/release/dist/cli.js /usr/local/bin/swarmopt
/usr/local/bin/swarmopt init >/dev/null
echo "services: [{ name: batch, cpuWeight: 300 }]" >>/etc/swarmopt/config.yaml
cp /job/release/systemd/*.{service,timer} /etc/systemd/system/
mkdir $UNIT.d
printf '[Service]\nTimeoutStopSec=9min\n' >$UNIT.d/override.conf
systemctl enable --quiet --now swarmopt
config=$(cksum /etc/swarmopt/config.yaml)
key=$(cksum /etc/swarmopt/secrets/server.pem)

timed install --yes --rotate-secrets
version=$(journalctl -q -o cat -u swarmopt | grep "daemon started" | tail -1 | grep -o '"version":"[^"]*"')
check "Over release 0.1.0" "$version" test "$status" = 0 -a "$version" != '"version":"0.1.0"' -a -f /var/lib/swarmopt/swarmopt.db.backup
check "The config and a drop-in are kept" "$(show TimeoutStopUSec)" test "$(cksum /etc/swarmopt/config.yaml) $(show TimeoutStopUSec)" = "$config 9min"
check "The secrets are rotated" "$(show ActiveState)" test "$(cksum /etc/swarmopt/secrets/server.pem)" != "$key" -a "$(show ActiveState)" = active

cp /job/prefix/lib/node_modules/swarmopt/systemd/swarmopt-agent.service /tmp/
faults=$(systemd-analyze verify /tmp/swarmopt-agent.service 2>&1 | xargs)
check "systemd-analyze verify, of the shipped agent's unit" "${faults:-no faults}" test -z "$faults"

# The daemon is frozen first, so that only its unit can replay the file.
group=system.slice/docker-$(container batch).scope
systemctl kill --signal STOP swarmopt
echo "10000 100000" >"/sys/fs/cgroup/$group/cpu.max"
echo "$group/cpu.max max 100000" >/var/lib/swarmopt/held-test.txt
systemctl kill --signal KILL swarmopt
await test ! -e /var/lib/swarmopt/held-test.txt
quota=$(cat "/sys/fs/cgroup/$group/cpu.max")
check "After kill -9, the unit lifts what was held" "cpu.max $quota" test "$quota" = "max 100000"

timed uninstall --yes --purge
left=$(ls -d /etc/swarmopt /var/lib/swarmopt $UNIT 2>/dev/null | xargs)
check "What uninstall --purge leaves" "${left:-nothing}" test "$status$left" = 0
echo "[$SECONDS s] done"
journalctl -q -o short-monotonic -u 'swarmopt*' | cut -c1-220 | tail -40
