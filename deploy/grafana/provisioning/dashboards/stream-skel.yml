apiVersion: 1
providers:
  - name: stream-skel
    type: file
    options:
      path: /etc/grafana/dashboards
