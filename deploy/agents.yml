# Agents alone, on the workers, for managers that run the daemon under systemd. See docs/guides/install.md, and stack.yml for
# the reasons behind these lines.
version: "3.8"

services:
  agent:
    image: ${SWARMOPT_IMAGE:-swarmopt}
    command: [agent]
    init: true
    read_only: true
    cap_drop: [ALL]
    cap_add: [DAC_READ_SEARCH, NET_ADMIN, SYS_ADMIN, SYS_PTRACE]
    environment:
      SWARMOPT_AGENT_HOST_ROOT: /host
    configs:
      - { source: config, target: /etc/swarmopt/config.yaml }
    secrets:
      - { source: agent_token, target: swarmopt_agent_token, mode: 0400 }
    volumes:
      - /var/run/docker.sock:/var/run/docker.sock
      - /:/host:ro
      - /proc:/host/proc
      - /sys/fs/cgroup:/host/sys/fs/cgroup
      - data:/var/lib/swarmopt
      - { type: tmpfs, target: /tmp }
    logging:
      driver: json-file
      options: { max-size: 10m, max-file: "3" }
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
  agent_token:
    name: swarmopt_agent_token_${SWARMOPT_REVISION:-1}
    file: ${SWARMOPT_ETC:-/etc/swarmopt}/secrets/agent.token
