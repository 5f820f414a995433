global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

alerting:
  alertmanagers:
    - static_configs:
        - targets: ["alertmanager:9093"]

scrape_configs:
  # List each worker. The rule StreamSkelWorkerDown looks for this job's name, so list the workers
  # of a shadow service under another.
  - job_name: stream-skel
    static_configs:
      - targets: ["serve:9464"]
        labels:
          console: http://127.0.0.1:8765 # these workers' console, as a browser reaches it
