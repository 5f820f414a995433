# Warnings and critical alerts go to a receiver each, and as those stand nobody is told. For Slack,
# put an incoming webhook's address in each file named below, and route to the slack- receivers.
route:
  receiver: warnings
  group_by: [alertname, topic]
  group_wait: 10s
  repeat_interval: 12h
  routes:
    # A message for each incident, however many sources it has.
    - matchers: ['alertname = StreamSkelAlertOpen']
      group_by: [alertname, topic, incident]
      routes:
        - &critical
          matchers: ['severity = critical']
          receiver: critical
          repeat_interval: 1h
    # One more each time that it gets much worse. The hourly repeats are the open alert's.
    - matchers: ['alertname = StreamSkelAlertWorse']
      group_by: [alertname, topic, incident, times]
      receiver: critical
      repeat_interval: 4d
    - *critical

inhibit_rules:
  # An incident that has turned critical is no longer told as a warning, nor as a resolved one.
  - source_matchers: ['alertname = StreamSkelAlertOpen', 'severity = critical']
    target_matchers: ['alertname = StreamSkelAlertOpen', 'severity = warning']
    equal: [topic, incident]
  # An open alert is the page for its trouble. The proposal and the drift that come with it wait.
  - source_matchers: ['alertname = StreamSkelAlertOpen']
    target_matchers: ['alertname =~ "StreamSkelNewClass|StreamSkelClassDrifting|StreamSkelCRSaturated"']
    equal: [topic, source]
  - source_matchers: ['alertname = StreamSkelFleetSilent']
    target_matchers: ['alertname = StreamSkelSourceSilent']
    equal: [topic]

templates: [slack.tmpl]

receivers:
  - name: warnings # add a webhook_configs, email_configs or pagerduty_configs entry to each
  - name: critical
  - name: slack-warnings
    slack_configs:
      - &slack
        api_url_file: /etc/alertmanager/slack-warnings
        send_resolved: true
        title: '{{ template "stream_skel.slack.title" . }}'
        title_link: '{{ template "stream_skel.slack.link" . }}'
        text: '{{ template "stream_skel.slack.text" . }}'
        fallback: '{{ template "stream_skel.slack.title" . }}'
        mrkdwn_in: [pretext] # not the text, where a sensor's name may hold * or _
  - name: slack-critical
    slack_configs:
      - <<: *slack
        api_url_file: /etc/alertmanager/slack-critical
