# Publishes the dashboard and /metrics on every address of each manager, past ufw and the like. It speaks plain HTTP,
# so use this only where the network is trusted, or the port is filtered in front of the managers.
#
#   docker stack deploy -c deploy/stack.yml -c deploy/publish-dashboard.yml swarmopt
version: "3.8"

services:
  controller:
    ports:
      - { target: 7949, published: 7949, mode: host }
