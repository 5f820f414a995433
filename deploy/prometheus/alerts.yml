# Each rule has an entry in the runbook, and cases in tests/deploy/alerts_test.yml.
#
# Alertmanager pages again whenever an alert's labels change. So workers are aggregated away, and
# what can change during an incident (its class, its sensors' values) is only in the annotations.
# Its severity is a label, so that it does page again when it turns critical.
# The label `console` comes from prometheus.yml. shadow="" leaves out every shadow service.
groups:
  - name: stream-skel-model
    rules:
      - alert: StreamSkelAlertOpen
        expr: max by (topic, console, source, slot, severity, incident) (stream_skel_alert_open{shadow=""}) > 0
        keep_firing_for: 1m
        annotations:
          summary: >-
            {{ $labels.source }} has an open alert:
            {{- range printf `topk(1, stream_skel_alert_open{topic=%q,source=%q,slot=%q,shadow=""})` $labels.topic $labels.source $labels.slot | query }}
            {{ .Labels.class }}{{ with .Labels.sender }}, mostly from {{ . }}{{ end }}{{ end }}.
          description: &what-happened |-
            {{ $alert := printf `topic=%q,source=%q,slot=%q,shadow=""` $labels.topic $labels.source $labels.slot -}}
            {{ range printf `max(stream_skel_alert_opened_timestamp_seconds{%s})` $alert | query -}}
            Since {{ (toTime .Value).Format "2006-01-02T15:04:05Z" }}.
            {{- end }}
            {{- range printf `topk(1, stream_skel_alert_account{%s})` $alert | query }}
            {{ .Labels.words }}
            {{- end }}
            {{- range printf `sort_desc(max by (feature, trouble) (stream_skel_alert_blame_ratio{%s}))` $alert | query }}
            {{- $it := printf `{%s,feature=%q}` $alert .Labels.feature }}
            {{ .Labels.feature }} ({{ .Labels.trouble }})
            {{- range printf `topk(1, stream_skel_alert_actual%s)` $it | query }}: {{ .Value }}{{ with .Labels.unit }} {{ . }}{{ end }}{{ end }}
            {{- range printf `max(stream_skel_alert_expected%s) unless max(stream_skel_alert_figure%s)` $it $it | query }}, expected {{ .Value }}{{ end }}
            {{- range printf `topk(1, stream_skel_alert_figure%s)` $it | query }}; {{ .Labels.figure }} {{ .Value }}{{ end }}
            {{- range printf `max(stream_skel_alert_usual_figure%s)` $it | query }}, usually {{ .Value }}{{ end }}
            {{- range printf `max(stream_skel_alert_limit%s)` $it | query }}; its limit is {{ .Value }}{{ end }}
            {{- range printf `topk(1, stream_skel_alert_forecast_timestamp_seconds%s)` $it | query }}; will
            {{- if eq .Labels.goal "limit" }} reach its limit{{ else }} be critical{{ end }} at about {{ (toTime .Value).Format "2006-01-02T15:04Z" }}
            {{- end }}
            {{- end }}
          console: &alert-page >-
            {{ or $labels.console "http://127.0.0.1:8765" }}/page?source={{ urlquery $labels.source }}
            {{- range printf `max(stream_skel_alert_number{topic=%q,source=%q,slot=%q,shadow=""})` $labels.topic $labels.source $labels.slot | query -}}
            &alert={{ printf "%.0f" .Value }}{{ end }}
          runbook: '{{ or $labels.console "http://127.0.0.1:8765" }}/runbook#streamskelalertopen'

      - alert: StreamSkelAlertWorse
        expr: max by (topic, console, source, slot, incident, times) (stream_skel_alert_worse{shadow=""}) > 0
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: "The critical alert of {{ $labels.source }} has got much worse."
          description: *what-happened
          console: *alert-page
          runbook: '{{ or $labels.console "http://127.0.0.1:8765" }}/runbook#streamskelalertworse'

      - alert: StreamSkelShortAlerts
        # An alert can open and resolve between two scrapes. Its other series stay for 5 minutes.
        expr: |
          max by (topic, console, source, slot) (stream_skel_alert_number{shadow=""})
          unless on (topic, source, slot) max_over_time(stream_skel_alert_open{shadow=""}[6m])
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.source }} had an alert that opened and resolved between two scrapes."
          description: *what-happened
          console: *alert-page
          runbook: '{{ or $labels.console "http://127.0.0.1:8765" }}/runbook#streamskelshortalerts'

      - alert: StreamSkelManyAlerts
        expr: |
          sum by (topic, console) (stream_skel_open_alerts{shadow=""})
          - on (topic) group_left sum by (topic) (stream_skel_alert_open{shadow=""}) > 0
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.topic }} has too many open alerts to page for each."
          description: "{{ $value }} more are open. The console lists them."
          console: &fleet-page '{{ or $labels.console "http://127.0.0.1:8765" }}/'
          runbook: '{{ or $labels.console "http://127.0.0.1:8765" }}/runbook#streamskelmanyalerts'

      - alert: StreamSkelNewClass
        expr: max by (topic, console, source, class) (stream_skel_proposal_readings{shadow=""}) > 0
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.source }} has a new class, {{ $labels.class }}."
          description: >-
            {{ range printf `topk(1, stream_skel_proposal_readings{topic=%q,source=%q,class=%q,shadow=""})` $labels.topic $labels.source $labels.class | query -}}
            It has {{ .Value }} readings, and differs from {{ .Labels.nearest }} most in {{ .Labels.feature }}.{{ end }}
          console: &source-page '{{ or $labels.console "http://127.0.0.1:8765" }}/page?source={{ urlquery $labels.source }}'
          runbook: '{{ or $labels.console "http://127.0.0.1:8765" }}/runbook#streamskelnewclass'

      - alert: StreamSkelClassDrifting
        # Drift is a slow average already, so it needs no "for". Beside a sensor that wanders by
        # nature, only the other sensors' moves count.
        expr: |
          (
            max by (topic, console, source, class) (stream_skel_class_drift_shift{shadow=""}) > 2
            or max by (topic, console, source, class) (stream_skel_class_drift_spread_ratio{shadow=""}) > 2
          ) unless on (topic, source) stream_skel_wandering_level_shift{shadow=""}
          or max by (topic, console, source, class) (abs(stream_skel_feature_drift_shift{shadow=""})) > 2
          and on (topic, source) stream_skel_wandering_level_shift{shadow=""}
        keep_firing_for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ $labels.class }} is drifting on {{ $labels.source }}
            {{- $moves := printf `stream_skel_feature_drift_shift{topic=%q,source=%q,class=%q,shadow=""}` $labels.topic $labels.source $labels.class }}
            {{- range printf `%s and topk(1, abs(%s))` $moves $moves | query }}:
            {{ .Labels.feature }} has moved by {{ printf "%+.1f" .Value }} standard deviations{{ end }}.
          description: >-
            {{ $class := printf `{topic=%q,source=%q,class=%q,shadow=""}` $labels.topic $labels.source $labels.class -}}
            {{ range printf `max(stream_skel_class_drift_shift%s)` $class | query -}}
            All features together have moved by {{ printf "%.1f" .Value }} standard deviations.{{ end }}
            {{- range printf `max(stream_skel_class_drift_spread_ratio%s)` $class | query }}
            The spread is {{ printf "%.1f" .Value }} times what it was.{{ end }}
          console: *source-page
          runbook: '{{ or $labels.console "http://127.0.0.1:8765" }}/runbook#streamskelclassdrifting'

      - alert: StreamSkelClassSilent
        expr: |
          time() - max by (topic, console, class) (stream_skel_class_last_seen_timestamp_seconds{kind="healthy",shadow=""}) > 6 * 3600
          and on (topic, class) stream_skel_class_share_ratio{kind="healthy",shadow=""} > 0.05
          and on (topic) sum by (topic) (rate(stream_skel_readings_total{shadow=""}[10m])) > 0
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.class }}, a common class, has had no reading for six hours."
          console: *fleet-page
          runbook: '{{ or $labels.console "http://127.0.0.1:8765" }}/runbook#streamskelclasssilent'

      - alert: StreamSkelSourceSilent
        expr: max by (topic, console, source) (stream_skel_source_silent{shadow=""}) > 0
        keep_firing_for: 1m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.source }} has stopped sending."
          console: *source-page
          runbook: '{{ or $labels.console "http://127.0.0.1:8765" }}/runbook#streamskelsourcesilent'

      - alert: StreamSkelFleetSilent
        expr: |
          sum by (topic, console) (stream_skel_sources{state="silent",shadow=""}) > 1
          > sum by (topic, console) (stream_skel_sources{shadow=""}) / 2
        keep_firing_for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Most sources of {{ $labels.topic }} have stopped sending: {{ $value }}."
          console: *fleet-page
          runbook: '{{ or $labels.console "http://127.0.0.1:8765" }}/runbook#streamskelfleetsilent'

      - alert: StreamSkelSensorFrozen
        expr: max by (topic, console, source, feature) (stream_skel_feature_fault{fault="frozen",shadow=""}) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feature }} repeats one value on {{ $labels.source }}."
          console: *source-page
          runbook: '{{ or $labels.console "http://127.0.0.1:8765" }}/runbook#streamskelsensorfrozen'

      - alert: StreamSkelSensorMissing
        expr: max by (topic, console, source, feature) (stream_skel_feature_fault{fault="missing",shadow=""}) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feature }} has gone silent on {{ $labels.source }}."
          console: *source-page
          runbook: '{{ or $labels.console "http://127.0.0.1:8765" }}/runbook#streamskelsensormissing'

      - alert: StreamSkelSensorGarbled
        expr: max by (topic, console, source, feature) (stream_skel_feature_fault{fault="garbled",shadow=""}) > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.feature }} sends text or an error code on {{ $labels.source }}."
          console: *source-page
          runbook: '{{ or $labels.console "http://127.0.0.1:8765" }}/runbook#streamskelsensorgarbled'

      - alert: StreamSkelCRSaturated
        # A healthy stream's tail also fills CR in time, so readings must be going unknown too.
        expr: |
          max by (topic, console, source) (stream_skel_cr_fill_ratio{shadow=""}) > 0.9
          and on (topic, source) stream_skel_alert_open{class="unknown",shadow=""}
          or
          max by (topic, console, source) (stream_skel_cr_fill_ratio{shadow=""}) > 0.9
          and on (topic) (
            sum by (topic) (rate(stream_skel_readings_total{status="unknown",shadow=""}[5m]))
            > 0.1 * sum by (topic) (rate(stream_skel_readings_total{shadow=""}[5m]))
          )
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "CR stays full on {{ $labels.source }}: strange readings form no class."
          console: *source-page
          runbook: '{{ or $labels.console "http://127.0.0.1:8765" }}/runbook#streamskelcrsaturated'

  - name: stream-skel-service
    rules:
      - alert: StreamSkelDeadLetters
        # A product, not a ratio, so that it also fires when nothing valid arrives.
        expr: |
          sum by (topic, console, reason) (rate(stream_skel_refused_total{shadow=""}[5m]))
          > on (topic) group_left
          0.01 * sum by (topic) (rate(stream_skel_readings_total{shadow=""}[5m]))
        for: 6m
        labels:
          severity: warning
        annotations:
          summary: "Over 1% of {{ $labels.topic }} is refused: {{ $labels.reason }}."
          runbook: '{{ or $labels.console "http://127.0.0.1:8765" }}/runbook#streamskeldeadletters'

      - alert: StreamSkelLagging
        expr: max by (topic, console, partition) (stream_skel_consumer_lag_messages{shadow=""}) > 10000
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Partition {{ $labels.partition }} of {{ $labels.topic }} is falling behind."
          runbook: '{{ or $labels.console "http://127.0.0.1:8765" }}/runbook#streamskellagging'

      - alert: StreamSkelWorkerDown
        # A worker that is down cannot say that it is a shadow, so a shadow has a job of its own.
        expr: |
          max by (job, instance, console) (up{job="stream-skel"}) == 0
          or max by (job, instance, console) (stream_skel_ready{shadow=""}) == 0
          or absent(up{job="stream-skel"})
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "A worker is down or not ready."
          runbook: '{{ or $labels.console "http://127.0.0.1:8765" }}/runbook#streamskelworkerdown'
