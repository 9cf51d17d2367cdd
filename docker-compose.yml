# A whole site. Fill in .env first: docs/deployment.md has the steps.

name: dprime

x-service: &service
  restart: unless-stopped
  security_opt: [no-new-privileges:true]
  logging:
    driver: local

x-dprime: &dprime
  <<: *service
  init: true
  cap_drop: [ALL]
  read_only: true
  tmpfs: [/tmp]
  env_file:
    - {path: dprime.env, required: false}

x-redis-url: &redis-url redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
x-models: &models ${MODEL_FOLDER:-./weights}:/models:ro
x-check: &check {interval: 10s, timeout: 5s, retries: 5}

services:
  api:
    <<: *dprime
    build:
      context: .
      dockerfile: docker/Dockerfile
      args: {EXTRAS: ""}
    environment:
      DPRIME_ADMIN_KEY: ${DPRIME_ADMIN_KEY:?set it in .env}
      DPRIME_MONITOR_KEY: ${DPRIME_MONITOR_KEY:?set it in .env}
      DPRIME_DATABASE_URL: postgresql://dprime:${POSTGRES_PASSWORD:?set it in .env}@postgres/dprime
      DPRIME_REDIS_URL: *redis-url
    ports: ["${API_ADDRESS:-127.0.0.1:8000}:8000"]
    volumes: [*models] # for the pool file only
    networks: [database, queue, cameras, monitoring]
    depends_on:
      postgres: {condition: service_healthy}
      redis: {condition: service_healthy}
    healthcheck:
      <<: *check
      test:
        - CMD
        - python
        - -c
        - import httpx; httpx.get("http://127.0.0.1:8000/readyz", trust_env=False).raise_for_status()
      start_period: 15m # at the first start, the worker downloads its weights

  worker:
    <<: *dprime
    build:
      context: .
      dockerfile: docker/Dockerfile
    command: [worker]
    environment:
      DPRIME_REDIS_URL: *redis-url
    volumes: [*models, "downloads:/home/dprime/.cache"]
    networks: [queue]
    depends_on:
      redis: {condition: service_healthy}
    stop_grace_period: 1m
    healthcheck:
      test: [CMD, dprime, worker, --check]
      interval: 30s
      timeout: 20s
      start_period: 15m

  # It has no health check of its own: the API shows its cameras as `silent` if it stops reporting.
  watcher:
    <<: *dprime
    profiles: [cameras]
    build:
      context: .
      dockerfile: docker/Dockerfile
    command: [watch, --site, /site.toml]
    env_file:
      - {path: dprime.env, required: false}
      - {path: cameras.env, required: false} # the passwords that the site file names
    environment:
      DPRIME_URL: http://api:8000
      DPRIME_KEY: ${WATCHER_KEY:-}
    volumes:
      - *models
      - downloads:/home/dprime/.cache
      - type: bind
        source: ${SITE_FILE:-./site.toml}
        target: /site.toml
        read_only: true
        bind: {create_host_path: false}
    networks: [cameras]
    depends_on:
      api: {condition: service_healthy}
    stop_grace_period: 20s

  postgres:
    <<: *service
    image: postgres:17-alpine
    environment:
      POSTGRES_USER: dprime
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes: ["postgres:/var/lib/postgresql/data"]
    networks: [database]
    shm_size: 256mb
    healthcheck:
      <<: *check
      # Over TCP: while the image sets up a new database, only the socket answers.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=dprime]
      start_period: 1m

  redis:
    <<: *service
    image: redis:7.2-alpine
    # Pictures pass through Redis, so it writes nothing to disk.
    command: >-
      redis-server --save "" --appendonly no
      --maxmemory ${REDIS_MEMORY:-1gb} --maxmemory-policy noeviction
      --requirepass ${REDIS_PASSWORD:?set it in .env}
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    tmpfs: [/data]
    networks: [queue]
    healthcheck:
      <<: *check
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    volumes:
      - ./docker/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    secrets: [monitor_key]
    networks: [monitoring]
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:9090/-/ready"]
      start_period: 1m

  grafana:
    <<: *service
    image: grafana/grafana:12.1.0
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/dprime.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    ports: ["${GRAFANA_ADDRESS:-127.0.0.1:3000}:3000"]
    volumes:
      - ./docker/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./docker/grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    networks: [monitoring]
    depends_on:
      prometheus: {condition: service_healthy}
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, --spider, "http://127.0.0.1:3000/api/health"]
      start_period: 2m

secrets:
  monitor_key: {environment: DPRIME_MONITOR_KEY}

# Workers and watchers decode what cameras send, so they have no route to the database.
networks:
  database: {internal: true}
  queue:
  cameras:
  monitoring:

volumes:
  downloads:
  postgres:
  prometheus:
  grafana:
