# Each history has a healthy series beside the sick one, or a healthy start.
rule_files: [rules.yml]

tests:
  - name: one process goes down, then both
    interval: 1m
    input_series:
      - {series: 'up{job="streamer",instance="a"}', values: 1x4 0x25}
      - {series: 'up{job="streamer",instance="b"}', values: 1x19 0x10}
    alert_rule_test:
      - {eval_time: 8m, alertname: StreamerInstanceDown}
      - {eval_time: 15m, alertname: StreamerDown}
      - eval_time: 15m
        alertname: StreamerInstanceDown
        exp_alerts:
          - exp_labels: {severity: warning, job: streamer, instance: a}
            exp_annotations: {summary: a does not answer; the others carry its partitions.}
      - {eval_time: 25m, alertname: StreamerInstanceDown}
      - eval_time: 25m
        alertname: StreamerDown
        exp_alerts: &down
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: No streamer process answers, so bans and consensus are not being updated.

  - name: no target is found at all
    interval: 1m
    input_series:
      - {series: 'up{job="other"}', values: 1x5}
    alert_rule_test:
      - {eval_time: 5m, alertname: StreamerDown, exp_alerts: *down}

  - name: a crash loop, beside one upgrade
    interval: 1m
    input_series:
      - {series: 'process_start_time_seconds{job="streamer",instance="a"}', values: 1 1 2 3 4 4}
      - {series: 'process_start_time_seconds{job="streamer",instance="b"}', values: 1 1 2 2 2 2}
    alert_rule_test:
      - eval_time: 5m
        alertname: StreamerRestarting
        exp_alerts:
          - exp_labels: {severity: warning, job: streamer, instance: a}
            exp_annotations: {summary: a restarted 3 times in half an hour.}

  - name: an outage, beside a slow start
    interval: 1m
    input_series:
      - {series: 'streamer_ready{instance="a"}', values: 1 0x10}
      - {series: 'streamer_ready{instance="b"}', values: 0 0 0 1x8}
    alert_rule_test:
      - {eval_time: 2m, alertname: StreamerNotReady}
      - eval_time: 10m
        alertname: StreamerNotReady
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a runs but cannot use its log or its store.}

  - name: a stall, beside a busy process and an idle one
    interval: 1m
    input_series:
      - {series: 'streamer_lag_events{instance="a",partition="0"}', values: 40x10}
      - {series: 'streamer_events_total{instance="a"}', values: 7x10}
      - {series: 'streamer_lag_events{instance="busy",partition="1"}', values: 9000x10}
      - {series: 'streamer_events_total{instance="busy"}', values: 0+500x10}
      - {series: 'streamer_lag_events{instance="idle",partition="2"}', values: 0x10}
      - {series: 'streamer_events_total{instance="idle"}', values: 7x10}
    alert_rule_test:
      - eval_time: 10m
        alertname: StreamerStalled
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a has 40 events waiting and commits none.}

  - name: slow verdicts, beside quick ones
    interval: 1m
    input_series:
      - {series: 'streamer_verdict_latency_seconds_bucket{instance="a",le="30"}', values: 0+50x20}
      - {series: 'streamer_verdict_latency_seconds_bucket{instance="a",le="60"}', values: 0+99x20}
      - {series: 'streamer_verdict_latency_seconds_bucket{instance="a",le="+Inf"}', values: 0+99x20}
      - {series: 'streamer_verdict_latency_seconds_bucket{instance="b",le="30"}', values: 0+99x20}
      - {series: 'streamer_verdict_latency_seconds_bucket{instance="b",le="60"}', values: 0+99x20}
      - {series: 'streamer_verdict_latency_seconds_bucket{instance="b",le="+Inf"}', values: 0+99x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: StreamerBehind
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: Labels on a wait over 30 s for a verdict.}

  - name: commits keep failing, beside one fenced by a rebalance
    interval: 1m
    input_series:
      - {series: 'streamer_commit_failures_total{instance="a"}', values: 0+6x10}
      - {series: 'streamer_commit_failures_total{instance="b"}', values: 0x8 1 1}
    alert_rule_test:
      - eval_time: 10m
        alertname: StreamerCommitsFailing
        exp_alerts:
          - exp_labels: {severity: critical, instance: a}
            exp_annotations: {summary: a keeps failing to write to the store.}

  - name: a project fails
    interval: 1m
    input_series:
      - {series: 'streamer_failed_projects{partition="0"}', values: 0 0 0}
      - {series: 'streamer_failed_projects{partition="3"}', values: 0 0 1}
    alert_rule_test:
      - eval_time: 2m
        alertname: StreamerProjectFailed
        exp_alerts:
          - exp_labels: {severity: critical, partition: "3"}
            exp_annotations: {summary: A project on partition 3 is held and its events wait.}

  - name: a few rejects, then many
    interval: 1m
    input_series:
      - {series: streamer_events_total, values: 0+1000x60}
      - {series: streamer_rejected_total, values: 0+1x30 280+250x29}
    alert_rule_test:
      - {eval_time: 30m, alertname: StreamerRejectingEvents}
      - eval_time: 60m
        alertname: StreamerRejectingEvents
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: 25% of events are being rejected.}

  - name: a dead webhook and a refusing one, beside a busy topic
    interval: 1m
    input_series:
      - {series: 'streamer_outbox_depth{destination="dead",partition="0"}', values: 4x20}
      - {series: 'streamer_delivered_total{destination="dead"}', values: 0x20}
      - {series: 'streamer_outbox_depth{destination="kafka",partition="0"}', values: 900x20}
      - {series: 'streamer_delivered_total{destination="kafka"}', values: 0+900x20}
      - {series: 'streamer_delivery_dropped_total{destination="kafka"}', values: 0x20}
      - {series: 'streamer_delivery_dropped_total{destination="slack"}', values: 0x15 1x4}
    alert_rule_test:
      - eval_time: 20m
        alertname: StreamerDeliveryStuck
        exp_alerts:
          - exp_labels: {severity: warning, destination: dead}
            exp_annotations: {summary: "4 outputs wait for dead, which takes none."}
      - eval_time: 20m
        alertname: StreamerDeliveryRefused
        exp_alerts:
          - exp_labels: {severity: warning, destination: slack}
            exp_annotations: {summary: "slack refused an alert, which will not be sent again."}

  - name: held bans, beside an ordinary ban
    interval: 1m
    input_series:
      - {series: 'streamer_open_alerts{project="pets",kind="no_agreement"}', values: 1x40}
      - {series: 'streamer_open_alerts{project="pets",kind="ban_limit"}', values: 0x40}
      - {series: 'streamer_open_alerts{project="cars",kind="spam"}', values: 3x40}
    alert_rule_test:
      - {eval_time: 20m, alertname: StreamerBansHeld}
      - eval_time: 40m
        alertname: StreamerBansHeld
        exp_alerts:
          - exp_labels: {severity: warning, project: pets, kind: no_agreement}
            exp_annotations: {summary: Bans in pets have been held for half an hour (no_agreement).}

  - name: a budget that runs out, beside one that lasts
    interval: 1m
    input_series:
      - {series: 'streamer_budget_tasks_left{project="pets"}', values: 50-10x5 0x5}
      - {series: 'streamer_budget_tasks_left{project="cars"}', values: 900-10x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: StreamerBudgetSpent}
      - eval_time: 8m
        alertname: StreamerBudgetSpent
        exp_alerts:
          - exp_labels: {severity: warning, project: pets}
            exp_annotations: {summary: "pets has spent its budget, and hands out no more tasks."}

  - name: a bloc that nobody looks at, beside suspect gold that is put right
    interval: 1m
    input_series:
      - {series: 'streamer_open_alerts{project="pets",kind="bloc"}', values: 1x250}
      - {series: 'streamer_open_alerts{project="pets",kind="suspect_gold"}', values: 2x60 0x190}
    alert_rule_test:
      - {eval_time: 3h, alertname: StreamerNeedsAnExpert}
      - eval_time: 250m
        alertname: StreamerNeedsAnExpert
        exp_alerts:
          - exp_labels: {severity: info, project: pets, kind: bloc}
            exp_annotations: {summary: A finding in pets has been open for four hours (bloc).}

  - name: checks that stop, beside checks that go on and a job that has none
    interval: 5m
    input_series:
      - {series: 'streamer_checks{project="pets"}', values: 1+1x10 11x330}
      - {series: 'streamer_checks{project="cars"}', values: 1+1x340}
      - {series: 'streamer_checks{project="maps"}', values: 0x340}
      - {series: 'streamer_project_labels_accepted_total{project="pets"}', values: 0+10x340}
      - {series: 'streamer_project_labels_accepted_total{project="cars"}', values: 0+10x340}
      - {series: 'streamer_project_labels_accepted_total{project="maps"}', values: 0+10x340}
    alert_rule_test:
      - {eval_time: 20h, alertname: StreamerChecksStopped}
      - eval_time: 27h
        alertname: StreamerChecksStopped
        exp_alerts:
          - exp_labels: {severity: info, project: pets}
            exp_annotations: {summary: "pets goes on taking labels, and has had no random check for a day."}

  - name: an entry test that most fail, beside one that most pass and one that few have taken
    interval: 1m
    input_series:
      - {series: 'streamer_qualifications{project="pets",state="failed"}', values: 6x40}
      - {series: 'streamer_qualifications{project="pets",state="passed"}', values: 2x40}
      - {series: 'streamer_qualifications{project="cars",state="failed"}', values: 6x40}
      - {series: 'streamer_qualifications{project="cars",state="passed"}', values: 20x40}
      - {series: 'streamer_qualifications{project="maps",state="failed"}', values: 2x40}
      - {series: 'streamer_qualifications{project="maps",state="passed"}', values: 0x40}
    alert_rule_test:
      - eval_time: 35m
        alertname: StreamerFewQualify
        exp_alerts:
          - exp_labels: {severity: warning, project: pets}
            exp_annotations: {summary: "6 workers have failed the entry test of pets, more than have passed."}

  - name: a team that is clearly worse, beside one of which little is known
    interval: 1m
    input_series:
      - {series: 'streamer_team_accuracy_low_ratio{project="pets",team="north"}', values: 0.9x70}
      - {series: 'streamer_team_accuracy_high_ratio{project="pets",team="north"}', values: 0.94x70}
      - {series: 'streamer_team_accuracy_low_ratio{project="pets",team="south"}', values: 0.7x70}
      - {series: 'streamer_team_accuracy_high_ratio{project="pets",team="south"}', values: 0.8x70}
      - {series: 'streamer_team_accuracy_low_ratio{project="pets",team="new"}', values: 0.3x70}
      - {series: 'streamer_team_accuracy_high_ratio{project="pets",team="new"}', values: 0.9x70}
    alert_rule_test:
      - eval_time: 65m
        alertname: StreamerTeamBehind
        exp_alerts:
          - exp_labels: {severity: info, project: pets, team: south}
            exp_annotations: {summary: Team south in pets is clearly less accurate than the best.}
