# Alerts show on Alertmanager's own page, and nobody is told. To be told in Slack, put an incoming
# webhook's address in the file named below, and change this route's receiver to slack.
route:
  receiver: operators
  group_by: [alertname, topic]
  group_wait: 10s
  repeat_interval: 12h
  routes:
    # A message for each alert, so that a second one neither waits nor repeats the first.
    - matchers: ['alertname = StreamSkelAlertOpen']
      group_by: [alertname, topic, source, slot]

# An open alert is the page for its incident. The proposal and the drift that come with it wait.
inhibit_rules:
  - source_matchers: ['alertname = StreamSkelAlertOpen']
    target_matchers: ['alertname =~ "StreamSkelNewClass|StreamSkelClassDrifting|StreamSkelCRSaturated"']
    equal: [topic, source]

templates: [slack.tmpl]

receivers:
  - name: operators # add a webhook_configs, email_configs or pagerduty_configs entry here
  - name: slack
    slack_configs:
      - api_url_file: /etc/alertmanager/slack-webhook
        send_resolved: true
        title: '{{ template "stream_skel.slack.title" . }}'
        title_link: '{{ template "stream_skel.slack.link" . }}'
        text: '{{ template "stream_skel.slack.text" . }}'
        fallback: '{{ template "stream_skel.slack.title" . }}'
        mrkdwn_in: [pretext] # not the text, where a sensor's name may hold * or _
