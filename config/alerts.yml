# Prometheus alert rules for swarmopt's /metrics. They expect the scrape job to be named "swarmopt".
# None is critical: while swarmopt is down, Swarm places tasks as it always did.
groups:
  - name: swarmopt
    rules:
      - alert: SwarmoptDown
        expr: up{job="swarmopt"} == 0 or swarmopt_swarm_up == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: swarmopt on {{ $labels.instance }} is down, or cannot reach its manager.
          action: Run swarmopt doctor there.
      - alert: SwarmoptUnhealthy
        # SwarmoptDown covers the part named swarm. The window bridges a restart by the watchdog, and the round after it.
        expr: max_over_time(swarmopt_failing{part!="swarm"}[10m]) == 1
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: swarmopt on {{ $labels.instance }} runs, but fails in its {{ $labels.part }}.
          action: swarmopt doctor there says why.
      - alert: SwarmoptMoveOpen
        expr: swarmopt_move_open == 1 unless on (instance) changes(swarmopt_recent_moves[15m]) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: A move has not ended, so a node may be paused.
          action: Run swarmopt recover.
      - alert: SwarmoptHalted
        expr: swarmopt_halted == 1
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: Failed moves, flapping nodes or the quorum have stopped swarmopt.
          action: swarmopt doctor says which.
      - alert: SwarmoptNodeUnmeasured
        expr: swarmopt_node_measured == 0
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} is not measured, so nothing is moved unattended."
          action: Check swarmopt agent there.
      - alert: SwarmoptNodeStaysHot
        expr: swarmopt_node_utilisation_ratio > 0.9
        for: 1h
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.node }} has been above 90% {{ $labels.resource }} for an hour."
          action: swarmopt plan --dry-run says what could move, and what is pinned.
      - alert: SwarmoptLimitsFailing
        expr: swarmopt_limits_failed > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Some limits are not in force.
          action: swarmopt limits says why.
      - alert: SwarmoptLeftPaused
        expr: swarmopt_paused == 1
        for: 1d
        labels: { severity: info }
        annotations:
          summary: swarmopt has been paused for a day.
          action: Run swarmopt resume, if that was not meant.
