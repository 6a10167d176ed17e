# swarmopt as a stack: a controller on each manager, and an agent on each worker. See docs/guides/install.md.
#
#   SWARMOPT_IMAGE=registry.example.com/swarmopt:1 docker stack deploy -c deploy/stack.yml swarmopt
#
# The config and secrets are those that `swarmopt init` wrote. Swarm cannot change one in place, so after editing any
# of them, deploy with a new SWARMOPT_REVISION.
version: "3.8"

x-node: &node
  image: ${SWARMOPT_IMAGE:-swarmopt}
  init: true
  read_only: true
  cap_drop: [ALL]
  # The first to look for the paths that services mount, and the others to count bytes between them (agent.flows).
  cap_add: [DAC_READ_SEARCH, NET_ADMIN, SYS_ADMIN, SYS_PTRACE]
  environment:
    SWARMOPT_AGENT_HOST_ROOT: /host
  configs:
    - { source: config, target: /etc/swarmopt/config.yaml }
  volumes:
    - /var/run/docker.sock:/var/run/docker.sock
    - /:/host:ro
    # Writable for byte counts, and for limits.
    - /proc:/host/proc
    - /sys/fs/cgroup:/host/sys/fs/cgroup
    - data:/var/lib/swarmopt
    - { type: tmpfs, target: /tmp }
  logging:
    driver: json-file
    options: { max-size: 10m, max-file: "3" }

services:
  # A global service is never moved. With several managers, each has its own history, and one acts at a time.
  controller:
    <<: *node
    command: [daemon]
    environment:
      SWARMOPT_AGENT_HOST_ROOT: /host
      # For a proxy or Prometheus on the stack's network. The dashboard asks each of them for its token.
      SWARMOPT_DASHBOARD_LISTEN: 0.0.0.0
    # Time to end a move safely. Keep it above move.timeout.
    stop_grace_period: 6m
    secrets:
      - { source: server_pem, target: swarmopt_server_pem, mode: 0400 }
      - { source: agent_token, target: swarmopt_agent_token, mode: 0400 }
      - { source: spans_token, target: swarmopt_spans_token, mode: 0400 }
      - { source: dashboard_token, target: swarmopt_dashboard_token, mode: 0400 }
    # Agents report to each manager's own address, which the routing mesh would not keep apart. Their port speaks
    # only TLS. The other two speak plain HTTP, and Swarm can publish only on every address, so each has a file of its
    # own: publish-dashboard.yml and publish-spans.yml.
    ports:
      - { target: 7947, published: 7947, mode: host }
    deploy:
      mode: global
      endpoint_mode: dnsrr
      labels: { swarmopt.enable: "false" }
      placement:
        constraints: [node.role == manager]

  agent:
    <<: *node
    command: [agent]
    secrets:
      - { source: agent_token, target: swarmopt_agent_token, mode: 0400 }
    deploy:
      mode: global
      endpoint_mode: dnsrr
      labels: { swarmopt.enable: "false" }
      placement:
        constraints: [node.role == worker, node.platform.os == linux]
      update_config: { parallelism: 10 }

volumes:
  data:

configs:
  config:
    name: swarmopt_config_${SWARMOPT_REVISION:-1}
    file: ${SWARMOPT_ETC:-/etc/swarmopt}/config.yaml

secrets:
  server_pem:
    name: swarmopt_server_pem_${SWARMOPT_REVISION:-1}
    file: ${SWARMOPT_ETC:-/etc/swarmopt}/secrets/server.pem
  agent_token:
    name: swarmopt_agent_token_${SWARMOPT_REVISION:-1}
    file: ${SWARMOPT_ETC:-/etc/swarmopt}/secrets/agent.token
  spans_token:
    name: swarmopt_spans_token_${SWARMOPT_REVISION:-1}
    file: ${SWARMOPT_ETC:-/etc/swarmopt}/secrets/spans.token
  dashboard_token:
    name: swarmopt_dashboard_token_${SWARMOPT_REVISION:-1}
    file: ${SWARMOPT_ETC:-/etc/swarmopt}/secrets/dashboard.token
