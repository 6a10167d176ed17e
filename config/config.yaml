# swarmopt's settings. Every value shown is the default; remove the "# " to change one.
# Flags win over SWARMOPT_* variables, which win over this file: plan.maxMoves is SWARMOPT_PLAN_MAX_MOVES.
# Durations need a unit: 500ms, 90s, 5m, 2h, 14d.

# The database. By default /var/lib/swarmopt where that is usable, else ~/.local/state/swarmopt.
# dataDir: /var/lib/swarmopt

# The key and tokens that `swarmopt install` makes. By default the folder "secrets" beside this file.
# secretsDir: /etc/swarmopt/secrets

# One of debug, info, warn and error.
# logLevel: info

# The stock Node image on which the agents and one-off jobs run. Every node must be able to pull it.
# nodeImage: node:22-slim

# Webhooks that hear of OOM kills, crash loops, lost nodes and more. Try them with `swarmopt notify test`.
# An address is a secret, and every user can read this file, so prefer urlFile. There are none by default.
# notify:
#   - urlFile: /etc/swarmopt/secrets/slack.url
#   - url: https://push.example.com/swarm
#     # One of slack, discord, ntfy and json. By default the address decides.
#     format: ntfy
#     # By default all: oom, crash-loop, node-down, node-hot, neighbour, own-limit, data, drained, failed, run and swarmopt.
#     events: [oom, crash-loop, node-down]

daemon:
  # "recommend" stores and logs each plan. "apply" also carries it out.
  # mode: recommend
  # When to plan, in cron's notation. A sixth field in front counts seconds.
  # schedule: "*/5 * * * *"
  # The address on which agents' reports are taken.
  # listen: 0.0.0.0

# The read-only page, /metrics and /healthz. All but /healthz need dashboard.token.
dashboard:
  # enable: true
  # listen: 127.0.0.1
  # port: 7949

plan:
  # One of auto, aco, rl, ceas and genetic, or several such as "rl,aco".
  # planner: auto
  # One of balance, traffic, pack, reliability and cost, or a mix such as { balance: 2, traffic: 1 }.
  # goal: balance
  # maxMoves: 10
  # The share of the objective that each move must buy, on average. 0 turns this off.
  # By default 0.005, and 0.1 ÷ nodes beyond 20 nodes.
  # minGain: 0.005
  # In seconds. The search ends sooner once it has converged.
  # timeLimit: 5
  # seed: 1
  # Search for this many iterations, so that a seed gives the same plan on any machine. Not set by default.
  # iterations: 100
  # Improve the planner's result by local search.
  # polish: true
  # Patterns of stop-first services with one replica that may be down briefly to move.
  # allowRestart: []
  # `apply` refuses an older plan.
  # maxAge: 1h

# When the daemon and `rebalance` may act with nobody watching.
policy:
  # "hot-or-empty" acts only to relieve a hot node or to fill an empty one. "always" acts on any gain.
  # "auto" is hot-or-empty for the balance goal, and always for the others.
  # trigger: auto
  # A node is hot above this CPU or memory utilisation.
  # hot: 0.85
  # The share of a node's time that a move must save from being hot.
  # minRelief: 0.03
  # How much of each replica's history is used to foresee hot nodes. 0 uses the last five minutes alone.
  # lookBack: 1d
  # The share of the objective that a planner's whole plan must remove.
  # minPlanGain: 0.02
  # By default 20, or the number of nodes if that is more.
  # maxMovesPerHour: 20
  # The rest between one run of moves and the next.
  # cooldown: 2m
  # How long a service stays off a node that it was moved from.
  # returnCooldown: 1h
  # How long a service is left alone after a move, or an attempt at one.
  # serviceCooldown: 30m
  # How long a service is left alone after its owner changed it, so that `docker service rollback` still works.
  # deployCooldown: 10m

safety:
  # Unattended moves only at these times, in this machine's time zone: ["Mon-Fri 22:00-06:00", "Sat-Sun"].
  # windows: []
  # After this many failed moves in a row, unattended runs stop until `swarmopt resume`.
  # maxFailures: 3
  # How long a flapping node holds unattended runs still, and a crash loop holds its service.
  # troubleWindow: 15m

move:
  # How long a replacement may take to turn healthy, its image pull included.
  # timeout: 5m
  # The wait after moving a service that has no health check, before the next move.
  # settle: 15s

# Services whose data is on a node's own disk.
data:
  # Whether the daemon ties each new service to the node that holds its data: auto, always or never.
  # "auto" does so when daemon.mode is apply.
  # keep: auto
  # The most that a copy may send, such as 25MB/s or 200Mbit/s. By default there is no limit.
  # rate: 25MB/s
  # The only times at which an unattended run may move data, written as safety.windows is.
  # By default those of safety.windows. With neither, it never does.
  # windows: []

load:
  # A task's load is this percentile of its samples over this window.
  # percentile: 90
  # window: 30m
  # With less history than this, data is thin. With no sample for staleAfter, it is stale.
  # minHistory: 5m
  # staleAfter: 3m

agent:
  # The TCP port that managers listen on and agents report to.
  # port: 7947
  # interval: 10s
  # One of auto, cgroup and docker-stats.
  # source: auto
  # Count the bytes between services. This turns on nf_conntrack_acct in each task's network namespace.
  # flows: true
  # Managers' addresses. By default an agent asks its own engine.
  # managers: []
  # Where the host's file system is mounted, for an agent in a container.
  # hostRoot: /

# Protection from noisy neighbours, for services with limits=auto. Fixed limits need none of this.
limits:
  # "enforce" holds a neighbour back while a protected service waits for it. "recommend" only shows the targets.
  # mode: enforce
  # How much each may wait: "even" gives all the same, and "alphar" decides from the call graph and the load.
  # targets: even
  # The time between decisions.
  # interval: 30s
  # How long targets outlast a silent daemon.
  # lapseAfter: 2m
  # A target that AlphaR loosened is taken back when response time rises by more than this.
  # tolerance: 25%
  # How long it then stays no looser than even.
  # cooldown: 10m

# Spans from OpenTelemetry and Zipkin exporters. The daemon listens once "swarmopt install" has made spans.token.
spans:
  # receive: true
  # port: 7948
  # Without TLS, spans are taken only from private addresses.
  # tls: false
  # maxPerSecond: 50000
  # How long after its latest span a trace is closed.
  # wait: 15s
  # Requests to leave out, by span name or URL path.
  # ignore: ["*/health", "*/healthz", "*/healthcheck", "*/livez", "*/readyz", "*/ping", "*/metrics"]
  # Trace names with their Swarm services, such as { checkout: shop_pay }.
  # names: {}
  # How long counted spans are kept.
  # keep: 7d

retention:
  # Raw samples, which are kept for load.window at least.
  # samples: 3h
  # Five-minute means.
  # rollups: 14d
  # Plans and moves.
  # history: 90d

# When true, every service is left alone unless it has swarmopt.enable=true, or a rule below enables it.
# optIn: false

# Host paths that are the same storage on every node, such as an NFS or GlusterFS mount.
# A bind mount under one of them does not pin a service, once agents confirm it on both nodes.
# sharedPaths: []

# The swarmopt.* labels, by pattern, so that no stack file has to change.
# A real label wins over a rule, and an earlier rule over a later one. There are none by default.
# services:
#   - name: "shop_admin"
#     move: overlap
#   - name: "wiki"
#     move: with-data
#     moveBinds: [/srv/wiki]
#   - stack: "monitoring"
#     enable: false
#   - name: "shop_*"
#     ignoreMounts: [/var/cache/nginx]
#     together: [shop]
#     apart: []
#     prefer: performance
#     limits: auto
#     slo: 200ms
#   - name: "backup"
#     cpuset: 0-1
#     cpuWeight: 50
#     memorySoft: 512MiB
#     io.readBps: 50MB
#     io.writeBps: 50MB
# nodes:
#   - name: "gpu-*"
#     enable: false
#     price: 4
