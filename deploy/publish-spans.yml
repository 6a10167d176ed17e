# Publishes the port for spans on every address of each manager, past ufw and the like. Without spans.tls it speaks plain HTTP,
# so use this only where the network is trusted, or the port is filtered in front of the managers.
#
#   docker stack deploy -c deploy/stack.yml -c deploy/publish-spans.yml swarmopt
version: "3.8"

services:
  controller:
    ports:
      - { target: 7948, published: 7948, mode: host }
