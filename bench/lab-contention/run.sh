set -eu
mkdir -p /tmp/image/bin /tmp/image/tmp
cp /usr/bin/busybox /tmp/image/bin/
for applet in sh sleep dd; do ln -s busybox "/tmp/image/bin/$applet"; done
# Node and Postgres take their libraries from the machine's /usr.
ln -s usr/lib usr/lib64 /tmp/image/
tar -C /tmp/image -c . | docker import - lab/busybox
docker swarm init --advertise-addr 127.0.0.1 >/dev/null
./node bench/lab-contention/play.js 2>&1
