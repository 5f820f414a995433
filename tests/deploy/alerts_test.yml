# For "promtool test rules". Each rule has a time at which it fires and one at which it does not,
# and most have a series beside the guilty one that must stay out of it.
rule_files: [../../deploy/prometheus/alerts.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series: # the partition moves from worker a to worker b, with a gap, and the alert is named
      - {series: 'stream_skel_alert_open{topic="t",source="p 1",slot="3",class="new-1",severity="warning",incident="i",instance="a",console="https://c"}', values: _ _ 1 1 stale}
      - {series: 'stream_skel_alert_open{topic="t",source="p 1",slot="3",class="leak",sender="10.0.0.7",severity="warning",incident="i",instance="b",console="https://c"}', values: _ _ _ _ _ 1 stale}
      - {series: 'stream_skel_alert_open{topic="t",source="p 1",slot="3",class="other",shadow="next"}', values: 1x10}
      - {series: 'stream_skel_alert_number{topic="t",source="p 1",slot="3"}', values: 1000003x10}
      - {series: 'stream_skel_alert_worse{topic="t",source="p 1",slot="3",incident="i",times="1",console="https://c"}', values: _ _ _ _ _ 1 stale}
      - {series: 'stream_skel_alert_opened_timestamp_seconds{topic="t",source="p 1",slot="3"}', values: 1800000000x10}
      - {series: 'stream_skel_alert_blame_ratio{topic="t",source="p 1",slot="3",feature="flow",trouble="relation"}', values: 0.3x10}
      - {series: 'stream_skel_alert_blame_ratio{topic="t",source="p 1",slot="3",feature="pressure",trouble="level"}', values: 0.6x10}
      - {series: 'stream_skel_alert_blame_ratio{topic="t",source="p 1",slot="3",feature="service",trouble="rate"}', values: 0.1x10}
      - {series: 'stream_skel_alert_actual{topic="t",source="p 1",slot="3",feature="pressure",unit="bar"}', values: 2.31x10}
      - {series: 'stream_skel_alert_limit{topic="t",source="p 1",slot="3",feature="pressure"}', values: 2.5x10}
      - {series: 'stream_skel_alert_forecast_timestamp_seconds{topic="t",source="p 1",slot="3",feature="flow",goal="limit"}', values: 1800003600x10}
      - {series: 'stream_skel_alert_account{topic="t",source="p 1",slot="3",words="It reached 250 hosts."}', values: 1x10}
      - {series: 'stream_skel_alert_actual{topic="t",source="p 1",slot="3",feature="speed"}', values: 5.637x10}
      - {series: 'stream_skel_alert_expected{topic="t",source="p 1",slot="3",feature="speed"}', values: 5.637x10}
      - {series: 'stream_skel_alert_figure{topic="t",source="p 1",slot="3",feature="speed",figure="noise"}', values: 2.1x10}
      - {series: 'stream_skel_alert_usual_figure{topic="t",source="p 1",slot="3",feature="speed"}', values: 0.2x10}
      - {series: 'stream_skel_alert_blame_ratio{topic="t",source="p 1",slot="3",feature="speed",trouble="noise"}', values: 0.2x10}
      - {series: 'stream_skel_alert_expected{topic="t",source="p 1",slot="3",feature="pressure"}', values: 4.1x10}
      - {series: 'stream_skel_alert_actual{topic="t",source="p 1",slot="3",feature="flow"}', values: 50000x10}
      - {series: 'stream_skel_alert_expected{topic="t",source="p 1",slot="3",feature="flow"}', values: 42000x10}
    alert_rule_test:
      - {alertname: StreamSkelAlertOpen, eval_time: 1m}
      - alertname: StreamSkelAlertOpen
        eval_time: 4m
        exp_alerts:
          - exp_labels: &same {severity: warning, incident: i, topic: t, source: p 1, slot: "3", console: "https://c"}
            exp_annotations:
              summary: "p 1 has an open alert: new-1."
              description: &happened |-
                Since 2027-01-15T08:00:00Z.
                It reached 250 hosts.
                pressure (level): 2.31 bar, expected 4.1; its limit is 2.5
                flow (relation): 50000, expected 42000; will reach its limit at about 2027-01-15T09:00Z
                speed (noise): 5.637; noise 2.1, usually 0.2
                service (rate)
              console: https://c/page?source=p+1&alert=1000003
              runbook: https://c/runbook#streamskelalertopen
      - alertname: StreamSkelAlertOpen
        eval_time: 5m
        exp_alerts:
          - exp_labels: *same
            exp_annotations:
              summary: "p 1 has an open alert: leak, mostly from 10.0.0.7."
              description: *happened
              console: https://c/page?source=p+1&alert=1000003
              runbook: https://c/runbook#streamskelalertopen
      - {alertname: StreamSkelAlertOpen, eval_time: 9m}
      - {alertname: StreamSkelAlertWorse, eval_time: 4m}
      - alertname: StreamSkelAlertWorse
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, incident: i, times: "1", topic: t, source: p 1, slot: "3", console: "https://c"}
            exp_annotations:
              summary: The critical alert of p 1 has got much worse.
              description: *happened
              console: https://c/page?source=p+1&alert=1000003
              runbook: https://c/runbook#streamskelalertworse

  - interval: 1m
    input_series: # p2's alert was seen open, and must not hide p1's
      - {series: 'stream_skel_alert_number{topic="t",source="p1",slot="1"}', values: _ _ _ 17x5 stale}
      - {series: 'stream_skel_alert_opened_timestamp_seconds{topic="t",source="p1",slot="1"}', values: _ _ _ 170x5 stale}
      - {series: 'stream_skel_alert_open{topic="t",source="p2",slot="1",class="unknown"}', values: _ _ _ 1 stale}
      - {series: 'stream_skel_alert_number{topic="t",source="p2",slot="1"}', values: _ _ _ 1x5 stale}
    alert_rule_test:
      - {alertname: StreamSkelShortAlerts, eval_time: 2m}
      - alertname: StreamSkelShortAlerts
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, source: p1, slot: "1"}
            exp_annotations:
              summary: p1 had an alert that opened and resolved between two scrapes.
              description: Since 1970-01-01T00:02:50Z.
              console: http://127.0.0.1:8765/page?source=p1&alert=17
              runbook: http://127.0.0.1:8765/runbook#streamskelshortalerts
      - {alertname: StreamSkelShortAlerts, eval_time: 12m}

  - interval: 1m
    input_series:
      - {series: 'stream_skel_open_alerts{topic="t"}', values: 1 1 8 8}
      - {series: 'stream_skel_alert_open{topic="t",source="p1",slot="1",class="leak"}', values: 1x3}
    alert_rule_test:
      - {alertname: StreamSkelManyAlerts, eval_time: 1m}
      - alertname: StreamSkelManyAlerts
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, topic: t}
            exp_annotations:
              summary: t has too many open alerts to page for each.
              description: 7 more are open. The console lists them.
              console: http://127.0.0.1:8765/
              runbook: http://127.0.0.1:8765/runbook#streamskelmanyalerts

  - interval: 1m
    input_series: # proposed at 2m, accepted at 5m
      - {series: 'stream_skel_proposal_readings{topic="t",source="p1",class="new-1",nearest="duty",feature="flow"}', values: _ _ 30 60 90 stale}
    alert_rule_test:
      - {alertname: StreamSkelNewClass, eval_time: 1m}
      - alertname: StreamSkelNewClass
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, source: p1, class: new-1}
            exp_annotations:
              summary: p1 has a new class, new-1.
              description: It has 30 readings, and differs from duty most in flow.
              console: http://127.0.0.1:8765/page?source=p1
              runbook: http://127.0.0.1:8765/runbook#streamskelnewclass
      - {alertname: StreamSkelNewClass, eval_time: 8m}

  - interval: 1m
    input_series:
      - {series: 'stream_skel_class_drift_shift{topic="t",source="p1",class="moving"}', values: 0+0.3x10}
      - {series: 'stream_skel_feature_drift_shift{topic="t",source="p1",class="moving",feature="flow"}', values: -2.2x10}
      - {series: 'stream_skel_feature_drift_shift{topic="t",source="p1",class="moving",feature="current"}', values: 0.7x10}
      - {series: 'stream_skel_class_drift_shift{topic="t",source="p2",class="widening"}', values: 0.1x10}
      - {series: 'stream_skel_class_drift_shift{topic="t",source="p1",class="steady"}', values: 0.4x10}
      - {series: 'stream_skel_class_drift_spread_ratio{topic="t",source="p1",class="steady"}', values: 1.2x10}
      - {series: 'stream_skel_class_drift_spread_ratio{topic="t",source="p2",class="widening"}', values: 1+0.15x10}
      - {series: 'stream_skel_wandering_level_shift{topic="t",source="p3",feature="air"}', values: 9x10}
      - {series: 'stream_skel_class_drift_shift{topic="t",source="p3",class="summer"}', values: 9x10}
      - {series: 'stream_skel_class_drift_shift{topic="t",source="p3",class="worn"}', values: 9x10}
      - {series: 'stream_skel_feature_drift_shift{topic="t",source="p3",class="worn",feature="flow"}', values: 0+0.3x10}
    alert_rule_test:
      - {alertname: StreamSkelClassDrifting, eval_time: 6m}
      - alertname: StreamSkelClassDrifting
        eval_time: 8m
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, source: p1, class: moving}
            exp_annotations:
              summary: "moving is drifting on p1: flow has moved by -2.2 standard deviations."
              description: All features together have moved by 2.4 standard deviations.
              console: http://127.0.0.1:8765/page?source=p1
              runbook: http://127.0.0.1:8765/runbook#streamskelclassdrifting
          - exp_labels: {severity: warning, topic: t, source: p3, class: worn}
            exp_annotations:
              summary: "worn is drifting on p3: flow has moved by +2.4 standard deviations."
              description: All features together have moved by 9.0 standard deviations.
              console: http://127.0.0.1:8765/page?source=p3
              runbook: http://127.0.0.1:8765/runbook#streamskelclassdrifting
          - exp_labels: {severity: warning, topic: t, source: p2, class: widening}
            exp_annotations:
              summary: widening is drifting on p2.
              description: All features together have moved by 0.1 standard deviations. The spread is 2.2 times what it was.
              console: http://127.0.0.1:8765/page?source=p2
              runbook: http://127.0.0.1:8765/runbook#streamskelclassdrifting

  - interval: 2m
    input_series: # only "idle" is common, healthy, silent on every worker, and in a topic that flows
      - {series: 'stream_skel_readings_total{topic="t",status="known"}', values: 0+100x200}
      - {series: 'stream_skel_readings_total{topic="stopped",status="known"}', values: 100x200}
      - {series: 'stream_skel_class_last_seen_timestamp_seconds{topic="t",class="idle",kind="healthy"}', values: 0x200}
      - {series: 'stream_skel_class_share_ratio{topic="t",class="idle",kind="healthy"}', values: 0.3x200}
      - {series: 'stream_skel_class_last_seen_timestamp_seconds{topic="t",class="duty",kind="healthy",instance="a"}', values: 0x200}
      - {series: 'stream_skel_class_last_seen_timestamp_seconds{topic="t",class="duty",kind="healthy",instance="b"}', values: 0+120x200}
      - {series: 'stream_skel_class_share_ratio{topic="t",class="duty",kind="healthy"}', values: 0.4x200}
      - {series: 'stream_skel_class_last_seen_timestamp_seconds{topic="t",class="rare",kind="healthy"}', values: 0x200}
      - {series: 'stream_skel_class_share_ratio{topic="t",class="rare",kind="healthy"}', values: 0.01x200}
      - {series: 'stream_skel_class_last_seen_timestamp_seconds{topic="t",class="leak",kind="fault"}', values: 0x200}
      - {series: 'stream_skel_class_share_ratio{topic="t",class="leak",kind="fault"}', values: 0.2x200}
      - {series: 'stream_skel_class_last_seen_timestamp_seconds{topic="stopped",class="idle",kind="healthy"}', values: 0x200}
      - {series: 'stream_skel_class_share_ratio{topic="stopped",class="idle",kind="healthy"}', values: 1x200}
    alert_rule_test:
      - {alertname: StreamSkelClassSilent, eval_time: 5h}
      - alertname: StreamSkelClassSilent
        eval_time: 6h10m
        exp_alerts:
          - exp_labels: {severity: info, topic: t, class: idle}
            exp_annotations:
              summary: idle, a common class, has had no reading for six hours.
              console: http://127.0.0.1:8765/
              runbook: http://127.0.0.1:8765/runbook#streamskelclasssilent

  - interval: 1m
    input_series:
      - {series: 'stream_skel_source_silent{topic="t",source="p1"}', values: _x12 1x5}
      - {series: 'stream_skel_sources{topic="t",state="silent",instance="a"}', values: 3x17}
      - {series: 'stream_skel_sources{topic="t",state="silent",instance="b"}', values: 1x11 2x5}
      - {series: 'stream_skel_sources{topic="t",state="ready",instance="b"}', values: 4x11 3x5}
      - {series: 'stream_skel_sources{topic="lone",state="silent"}', values: 1x17}
    alert_rule_test:
      - {alertname: StreamSkelFleetSilent, eval_time: 11m}
      - alertname: StreamSkelFleetSilent
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: critical, topic: t}
            exp_annotations:
              summary: "Most sources of t have stopped sending: 5."
              console: http://127.0.0.1:8765/
              runbook: http://127.0.0.1:8765/runbook#streamskelfleetsilent
      - {alertname: StreamSkelSourceSilent, eval_time: 11m}
      - alertname: StreamSkelSourceSilent
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, source: p1}
            exp_annotations:
              summary: p1 has stopped sending.
              console: http://127.0.0.1:8765/page?source=p1
              runbook: http://127.0.0.1:8765/runbook#streamskelsourcesilent

  - interval: 1m
    input_series:
      - {series: 'stream_skel_feature_fault{topic="t",source="p1",feature="flow",fault="frozen"}', values: 1x5}
      - {series: 'stream_skel_feature_fault{topic="t",source="p2",feature="flow",fault="frozen"}', values: _ _ 1 stale}
      - {series: 'stream_skel_feature_fault{topic="t",source="p3",feature="current",fault="missing"}', values: 1x5}
      - {series: 'stream_skel_feature_fault{topic="t",source="p4",feature="flow",fault="garbled"}', values: 1x5}
    alert_rule_test:
      - {alertname: StreamSkelSensorFrozen, eval_time: 1m}
      - alertname: StreamSkelSensorFrozen
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, source: p1, feature: flow}
            exp_annotations:
              summary: flow repeats one value on p1.
              console: http://127.0.0.1:8765/page?source=p1
              runbook: http://127.0.0.1:8765/runbook#streamskelsensorfrozen
      - {alertname: StreamSkelSensorMissing, eval_time: 1m}
      - alertname: StreamSkelSensorMissing
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, source: p3, feature: current}
            exp_annotations:
              summary: current has gone silent on p3.
              console: http://127.0.0.1:8765/page?source=p3
              runbook: http://127.0.0.1:8765/runbook#streamskelsensormissing
      - {alertname: StreamSkelSensorGarbled, eval_time: 1m}
      - alertname: StreamSkelSensorGarbled
        eval_time: 4m
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, source: p4, feature: flow}
            exp_annotations:
              summary: flow sends text or an error code on p4.
              console: http://127.0.0.1:8765/page?source=p4
              runbook: http://127.0.0.1:8765/runbook#streamskelsensorgarbled

  - interval: 1m
    input_series: # in topic t, p2's CR holds only a healthy tail, and p3's drains into a proposal
      - {series: 'stream_skel_readings_total{topic="t",status="known"}', values: 0+980x20}
      - {series: 'stream_skel_readings_total{topic="t",status="unknown"}', values: 0+20x20}
      - {series: 'stream_skel_cr_fill_ratio{topic="t",source="p1"}', values: 1x20}
      - {series: 'stream_skel_alert_open{topic="t",source="p1",class="unknown"}', values: 1x20}
      - {series: 'stream_skel_cr_fill_ratio{topic="t",source="p2"}', values: 1x20}
      - {series: 'stream_skel_cr_fill_ratio{topic="t",source="p3"}', values: 1x9 0.2 1x10}
      - {series: 'stream_skel_alert_open{topic="t",source="p3",class="unknown"}', values: 1x20}
      - {series: 'stream_skel_readings_total{topic="noisy",status="known"}', values: 0+850x20}
      - {series: 'stream_skel_readings_total{topic="noisy",status="unknown"}', values: 0+150x20}
      - {series: 'stream_skel_cr_fill_ratio{topic="noisy",source="p1"}', values: 1x20}
    alert_rule_test:
      - {alertname: StreamSkelCRSaturated, eval_time: 14m}
      - alertname: StreamSkelCRSaturated
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, source: p1}
            exp_annotations: &full
              summary: "CR stays full on p1: strange readings form no class."
              console: http://127.0.0.1:8765/page?source=p1
              runbook: http://127.0.0.1:8765/runbook#streamskelcrsaturated
          - exp_labels: {severity: warning, topic: noisy, source: p1}
            exp_annotations: *full

  - interval: 1m
    input_series: # a flood with nothing valid; a trickle; and one burst
      - {series: 'stream_skel_readings_total{topic="t",status="known"}', values: 0x15}
      - {series: 'stream_skel_refused_total{topic="t",reason="not_json"}', values: 0+50x15}
      - {series: 'stream_skel_readings_total{topic="busy",status="known"}', values: 0+1000x15}
      - {series: 'stream_skel_refused_total{topic="busy",reason="value"}', values: 0+2x15}
      - {series: 'stream_skel_refused_total{topic="busy",reason="not_json"}', values: 0 0 0 500x12}
    alert_rule_test:
      - {alertname: StreamSkelDeadLetters, eval_time: 4m}
      - alertname: StreamSkelDeadLetters
        eval_time: 9m
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, reason: not_json}
            exp_annotations:
              summary: "Over 1% of t is refused: not_json."
              runbook: http://127.0.0.1:8765/runbook#streamskeldeadletters

  - interval: 1m
    input_series:
      - {series: 'stream_skel_consumer_lag_messages{topic="t",partition="0"}', values: 0+20000x10}
      - {series: 'stream_skel_consumer_lag_messages{topic="t",partition="1"}', values: 90000 60000 30000 50x7}
    alert_rule_test:
      - {alertname: StreamSkelLagging, eval_time: 5m}
      - alertname: StreamSkelLagging
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, topic: t, partition: "0"}
            exp_annotations:
              summary: Partition 0 of t is falling behind.
              runbook: http://127.0.0.1:8765/runbook#streamskellagging

  - interval: 1m
    input_series: # a is gone, b answers but is not ready, c restarts
      - {series: 'up{job="stream-skel",instance="a"}', values: 1 0x9}
      - {series: 'up{job="stream-skel",instance="b"}', values: 1x10}
      - {series: 'stream_skel_ready{job="stream-skel",instance="b",topic="t"}', values: 1 0x9}
      - {series: 'up{job="stream-skel",instance="c"}', values: 1 0 1x8}
      - {series: 'stream_skel_ready{job="stream-skel",instance="c",topic="t"}', values: 1 stale 0 1x7}
    alert_rule_test:
      - {alertname: StreamSkelWorkerDown, eval_time: 3m}
      - alertname: StreamSkelWorkerDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: stream-skel, instance: a}
            exp_annotations: &down
              summary: A worker is down or not ready.
              runbook: http://127.0.0.1:8765/runbook#streamskelworkerdown
          - exp_labels: {severity: critical, job: stream-skel, instance: b}
            exp_annotations: *down

  - interval: 1m
    input_series: # discovery finds no worker at all
      - {series: 'up{job="other",instance="a"}', values: 1x10}
    alert_rule_test:
      - alertname: StreamSkelWorkerDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: stream-skel}
            exp_annotations: *down
