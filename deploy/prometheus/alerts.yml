# Each rule has a runbook entry in docs/metrics.md, and cases in tests/deploy/alerts_test.yml.
# Workers are aggregated away, so that an alert survives its partition's move to another worker.
groups:
  - name: stream-skel-model
    rules:
      - alert: StreamSkelAlertOpen
        expr: max by (topic, source, class) (stream_skel_alert_open) > 0
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.source }} has an open alert: {{ $labels.class }}."
          runbook: docs/metrics.md#streamskelalertopen

      - alert: StreamSkelShortAlerts
        # An alert can open and resolve between two scrapes.
        expr: |
          time() - max by (topic, source) (stream_skel_alert_opened_timestamp_seconds) < 300
          unless on (topic, source) max_over_time(stream_skel_alert_open[6m])
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.source }} had an alert that opened and resolved between two scrapes."
          runbook: docs/metrics.md#streamskelshortalerts

      - alert: StreamSkelNewClass
        expr: max by (topic, source, class) (stream_skel_proposal_readings) > 0
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.source }} has a new class, {{ $labels.class }}."
          runbook: docs/metrics.md#streamskelnewclass

      - alert: StreamSkelClassDrifting
        # Drift is a slow average already, so it needs no "for".
        expr: |
          max by (topic, source, class) (stream_skel_class_drift_shift) > 2
          or max by (topic, source, class) (stream_skel_class_drift_spread_ratio) > 2
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.class }} is drifting on {{ $labels.source }}."
          runbook: docs/metrics.md#streamskelclassdrifting

      - alert: StreamSkelClassSilent
        expr: |
          time() - max by (topic, class) (stream_skel_class_last_seen_timestamp_seconds{kind="healthy"}) > 6 * 3600
          and max by (topic, class) (stream_skel_class_share_ratio{kind="healthy"}) > 0.05
          and on (topic) sum by (topic) (rate(stream_skel_readings_total[10m])) > 0
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.class }}, a common class, has had no reading for six hours."
          runbook: docs/metrics.md#streamskelclasssilent

      - alert: StreamSkelSourceSilent
        expr: time() - max by (topic, source) (stream_skel_source_last_seen_timestamp_seconds) > 600
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.source }} has sent nothing for ten minutes."
          runbook: docs/metrics.md#streamskelsourcesilent

      - alert: StreamSkelSensorFrozen
        expr: max by (topic, source, feature) (stream_skel_feature_fault{fault="frozen"}) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feature }} repeats one value on {{ $labels.source }}."
          runbook: docs/metrics.md#streamskelsensorfrozen

      - alert: StreamSkelSensorMissing
        expr: max by (topic, source, feature) (stream_skel_feature_fault{fault="missing"}) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feature }} is missing from the readings of {{ $labels.source }}."
          runbook: docs/metrics.md#streamskelsensormissing

      - alert: StreamSkelCRSaturated
        # A healthy stream's tail also fills CR in time, so readings must be going unknown too.
        expr: |
          max by (topic, source) (stream_skel_cr_fill_ratio) > 0.9
          and on (topic, source) stream_skel_alert_open{class="unknown"}
          or
          max by (topic, source) (stream_skel_cr_fill_ratio) > 0.9
          and on (topic) (
            sum by (topic) (rate(stream_skel_readings_total{status="unknown"}[5m]))
            > 0.1 * sum by (topic) (rate(stream_skel_readings_total[5m]))
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "CR stays full on {{ $labels.source }}: strange readings form no class."
          runbook: docs/metrics.md#streamskelcrsaturated

  - name: stream-skel-service
    rules:
      - alert: StreamSkelDeadLetters
        # A product, not a ratio, so that it also fires when nothing valid arrives.
        expr: |
          sum by (topic, reason) (rate(stream_skel_refused_total[5m]))
          > on (topic) group_left
          0.01 * sum by (topic) (rate(stream_skel_readings_total[5m]))
        for: 6m
        labels:
          severity: warning
        annotations:
          summary: "Over 1% of {{ $labels.topic }} is refused: {{ $labels.reason }}."
          runbook: docs/metrics.md#streamskeldeadletters

      - alert: StreamSkelLagging
        expr: max by (topic, partition) (stream_skel_consumer_lag_messages) > 10000
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Partition {{ $labels.partition }} of {{ $labels.topic }} is falling behind."
          runbook: docs/metrics.md#streamskellagging

      - alert: StreamSkelWorkerDown
        expr: |
          max by (job, instance) (up{job="stream-skel"}) == 0
          or max by (job, instance) (stream_skel_ready) == 0
          or absent(up{job="stream-skel"})
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "A worker is down or not ready."
          runbook: docs/metrics.md#streamskelworkerdown
