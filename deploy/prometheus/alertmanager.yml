route:
  receiver: operators
  group_by: [alertname, topic]
  group_wait: 10s
  repeat_interval: 12h

# Alerts show on Alertmanager's own page. To be told, give this receiver a webhook_configs,
# email_configs or pagerduty_configs entry.
receivers:
  - name: operators
