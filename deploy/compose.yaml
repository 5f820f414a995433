# A trial stack on three simulated pumps: docker compose -f deploy/compose.yaml up --build
# Only the console asks for a password, so every port is published on loopback only.
name: stream-skel

x-stream-skel: &stream-skel
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: apache/kafka:4.2.1
    ports: ["127.0.0.1:9092:9092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:19092,HOST://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,HOST://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      interval: 15s
      timeout: 30s
      retries: 10

  bootstrap:
    <<: *stream-skel
    volumes: ["model:/model"]
    entrypoint: [sh, -ec]
    command:
      - |
        test -f /model/pumps.skel && exit
        python -m stream_skel.simulation seed > /tmp/seed.jsonl
        sh /entrypoint.sh bootstrap /tmp/seed.jsonl --by pump --label mode -o /model/pumps.skel

  serve:
    <<: *stream-skel
    command: >-
      serve --brokers kafka:19092 --topic pumps --model /model/pumps.skel --label mode
      --metrics-port 9464 --metrics-host 0.0.0.0
    volumes: ["model:/model:ro"]
    restart: unless-stopped
    stop_grace_period: 20s
    depends_on:
      kafka: {condition: service_healthy}
      bootstrap: {condition: service_completed_successfully}

  # It listens beyond its container's loopback, so it wants a login. Set the password in the
  # environment, or read the one that it makes up: docker compose logs console
  console:
    <<: *stream-skel
    command: console --brokers kafka:19092 --topic pumps --host 0.0.0.0 --port 8765
    ports: ["127.0.0.1:8765:8765"]
    environment: [STREAM_SKEL_CONSOLE_PASSWORD]
    init: true
    restart: unless-stopped
    depends_on:
      serve: {condition: service_started}

  feeder:
    <<: *stream-skel
    init: true
    entrypoint: [sh, -ec]
    command:
      - >-
        python -m stream_skel.simulation live |
        stream-skel feed - --brokers kafka:19092 --topic pumps --key pump --rate 100
    depends_on:
      serve: {condition: service_started}

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro"]

  alertmanager:
    image: prom/alertmanager:v0.28.1
    ports: ["127.0.0.1:9093:9093"]
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
    volumes: ["./prometheus:/etc/alertmanager:ro"]

  grafana:
    image: grafana/grafana:12.1.1
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/stream-skel.json
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro

volumes:
  model:
