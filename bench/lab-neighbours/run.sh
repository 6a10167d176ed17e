set -eu
mkdir -p /tmp/image/bin /tmp/image/tmp scratch
cp /usr/bin/busybox /tmp/image/bin/
for applet in sh sleep dd; do ln -s busybox "/tmp/image/bin/$applet"; done
tar -C /tmp/image -c . | docker import - lab/busybox
docker swarm init --advertise-addr 127.0.0.1 >/dev/null
./node bench/lab-neighbours/in-vm.js 2>&1
