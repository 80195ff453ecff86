# docs/operations.md says what to do about each alert. Test with: promtool test rules rules.test.yml
groups:
  - name: streamer
    rules:
      - alert: StreamerDown
        expr: absent(up{job="streamer"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No streamer process answers, so bans and consensus are not being updated.

      - alert: StreamerInstanceDown
        expr: up{job="streamer"} == 0 and on (job) up{job="streamer"} == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer; the others carry its partitions."

      - alert: StreamerRestarting
        expr: changes(process_start_time_seconds{job="streamer"}[30m]) >= 3
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} restarted {{ $value }} times in half an hour."

      - alert: StreamerNotReady
        expr: streamer_ready == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} runs but cannot use its log or its store."

      - alert: StreamerStalled
        expr: >-
          sum by (instance) (streamer_lag_events) > 0
          and sum by (instance) (rate(streamer_events_total[2m])) == 0
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value }} events waiting and commits none."

      - alert: StreamerBehind
        expr: >-
          histogram_quantile(0.99,
            sum by (instance, le) (rate(streamer_verdict_latency_seconds_bucket[5m]))) > 30
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Labels on {{ $labels.instance }} wait over 30 s for a verdict."

      - alert: StreamerCommitsFailing
        expr: rate(streamer_commit_failures_total[2m]) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} keeps failing to write to the store."

      - alert: StreamerProjectFailed
        expr: sum by (partition) (streamer_failed_projects) > 0
        labels: {severity: critical}
        annotations:
          summary: "A project on partition {{ $labels.partition }} is held and its events wait."

      - alert: StreamerRejectingEvents
        expr: sum(rate(streamer_rejected_total[10m])) / sum(rate(streamer_events_total[10m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of events are being rejected."

      - alert: StreamerDeliveryStuck
        expr: >-
          sum by (destination) (streamer_outbox_depth) > 0
          and sum by (destination) (rate(streamer_delivered_total[5m])) == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} outputs wait for {{ $labels.destination }}, which takes none."

      - alert: StreamerDeliveryRefused
        expr: sum by (destination) (increase(streamer_delivery_dropped_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.destination }} refused an alert, which will not be sent again."

      - alert: StreamerBansHeld
        expr: max by (project, kind) (streamer_open_alerts{kind=~"ban_limit|no_agreement"}) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "Bans in {{ $labels.project }} have been held for half an hour ({{ $labels.kind }})."

      - alert: StreamerBudgetSpent
        expr: max by (project) (streamer_budget_tasks_left) == 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.project }} has spent its budget, and hands out no more tasks."

      - alert: StreamerNeedsAnExpert
        expr: >-
          max by (project, kind)
            (streamer_open_alerts{kind=~"bloc|crowd_against_gold|suspect_gold|copies_model"}) > 0
        for: 4h
        labels: {severity: info}
        annotations:
          summary: "A finding in {{ $labels.project }} has been open for four hours ({{ $labels.kind }})."

      - alert: StreamerChecksStopped
        expr: >-
          max by (project) (streamer_checks) > 0
          and max by (project) (changes(streamer_checks[1d])) == 0
          and sum by (project) (increase(streamer_project_labels_accepted_total[1d])) > 1000
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.project }} goes on taking labels, and has had no random check for a day."

      - alert: StreamerFewQualify
        expr: >-
          max by (project) (streamer_qualifications{state="failed"}) >= 5
          > max by (project) (streamer_qualifications{state="passed"})
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} workers have failed the entry test of {{ $labels.project }}, more than have passed."

      - alert: StreamerTeamBehind
        expr: >-
          max by (project, team) (streamer_team_accuracy_high_ratio)
          < on (project) group_left max by (project) (streamer_team_accuracy_low_ratio) - 0.05
        for: 1h
        labels: {severity: info}
        annotations:
          summary: "Team {{ $labels.team }} in {{ $labels.project }} is clearly less accurate than the best."
