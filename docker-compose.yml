# Headrace on Temporal and PostgreSQL. docs/deploying.md says how to make the three secrets that it needs.
name: headrace

x-headrace: &headrace
  build: .
  init: true
  cap_drop: [ALL]
  volumes: [data:/data]
  environment:
    HEADRACE_ADMIN_KEY: ${HEADRACE_ADMIN_KEY:?see docs/deploying.md}
    HEADRACE_SECRET_KEY: ${HEADRACE_SECRET_KEY:?see docs/deploying.md}
    HEADRACE_DATABASE_URL: postgresql://headrace:${POSTGRES_PASSWORD:?see docs/deploying.md}@postgres/headrace
    HEADRACE_PAYLOAD_URL: /data/payloads
    HEADRACE_TEMPORAL_ADDRESS: temporal:7233
    HEADRACE_TEMPORAL_UI: http://localhost:8233
    HEADRACE_PUBLIC_URL: ${HEADRACE_PUBLIC_URL:-http://localhost:8080}
    HEADRACE_SMTP_URL: ${HEADRACE_SMTP_URL:-smtp://mail:1025}
    HEADRACE_ENCRYPT_PAYLOADS: ${HEADRACE_ENCRYPT_PAYLOADS:-false}
    HEADRACE_RETENTION: 32d
    HEADRACE_DRAIN: 20s
    HEADRACE_LOG_FORMAT: json

x-server: &server
  <<: *headrace
  restart: unless-stopped
  stop_grace_period: 30s # Longer than HEADRACE_DRAIN.
  depends_on:
    migrate: {condition: service_completed_successfully}
    temporal-namespace: {condition: service_completed_successfully}
  healthcheck:
    test: [CMD, python, -c, "from urllib.request import urlopen; urlopen('http://127.0.0.1:8080/readyz')"]
    interval: 10s
    timeout: 8s
    start_period: 60s

x-postgres: &postgres
  image: postgres:16.15-bookworm
  user: postgres
  restart: unless-stopped
  healthcheck:
    # Over TCP, which is closed while the image is still creating the database.
    test: [CMD, pg_isready, --host=127.0.0.1]
    interval: 5s
    start_period: 60s

services:
  api:
    <<: *server
    command: [api]
    ports: ["${API_ADDRESS:-127.0.0.1:8080}:8080"]

  worker:
    <<: *server
    command: [worker, --port=8080]
    deploy: {replicas: 2}

  migrate:
    <<: *headrace
    command: [migrate]
    depends_on:
      postgres: {condition: service_healthy}

  postgres:
    <<: *postgres
    volumes: [postgres:/var/lib/postgresql/data]
    environment:
      POSTGRES_USER: headrace
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/deploying.md}

  mail:
    image: axllent/mailpit:v1.27.11
    user: "65534"
    restart: unless-stopped
    ports: ["127.0.0.1:8025:8025"] # It shows approval links.
    healthcheck:
      test: [CMD, /mailpit, readyz]
      interval: 10s

  # Temporal has no authentication, so only its UI is published, and only on loopback.
  temporal:
    image: temporalio/server:1.31.2
    user: temporal
    restart: unless-stopped
    depends_on:
      temporal-schema: {condition: service_completed_successfully}
    environment:
      DB: postgres12
      DB_PORT: 5432
      POSTGRES_SEEDS: temporal-postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: ${POSTGRES_PASSWORD:?see docs/deploying.md}
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/tuning.yaml
    configs:
      - {source: temporal-tuning, target: /etc/temporal/tuning.yaml}
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 5s
      start_period: 60s

  temporal-ui:
    image: temporalio/ui:2.49.1
    user: temporal
    restart: unless-stopped
    depends_on:
      temporal: {condition: service_healthy}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    ports: ["127.0.0.1:8233:8080"]
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "8080"]
      interval: 10s

  temporal-postgres:
    <<: *postgres
    volumes: [temporal-postgres:/var/lib/postgresql/data]
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?see docs/deploying.md}

  temporal-schema:
    image: temporalio/admin-tools:1.31.2
    user: temporal
    depends_on:
      temporal-postgres: {condition: service_healthy}
    environment:
      SQL_PASSWORD: ${POSTGRES_PASSWORD:?see docs/deploying.md}
    entrypoint: [sh, -euc]
    command:
      - |
        prepare() {
          tool="temporal-sql-tool --plugin postgres12 --ep temporal-postgres -p 5432 -u temporal --db $$1"
          $$tool create
          $$tool setup-schema -v 0.0
          $$tool update-schema -d /etc/temporal/schema/postgresql/v12/$$2/versioned
        }
        prepare temporal temporal
        prepare temporal_visibility visibility

  temporal-namespace:
    image: temporalio/admin-tools:1.31.2
    user: temporal
    depends_on:
      temporal: {condition: service_healthy}
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_NAMESPACE: default
    entrypoint: [sh, -euc]
    # Temporal opens its port before it can answer. 768 hours are the 32 days of HEADRACE_RETENTION.
    command:
      - |
        for attempt in $$(seq 60); do
          temporal operator namespace describe --namespace $$TEMPORAL_NAMESPACE && exit
          temporal operator namespace create --namespace $$TEMPORAL_NAMESPACE --retention 768h || sleep 2
        done
        exit 1

configs:
  temporal-tuning: # As for the embedded server; cli/server/embedded.py gives the reasons.
    content: |
      history.transferProcessorMaxPollRPS: [{value: 1000}]
      system.enableActivityEagerExecution: [{value: true}]
      history.timerProcessorMaxTimeShift: [{value: 10ms}]
      matching.enableFairness: [{value: true}]
      frontend.namespaceRPS.visibility: [{value: 10000}]

volumes:
  data:
  postgres:
  temporal-postgres:
