# Reads .env and config.toml from this folder. A TLS proxy on the host goes in front of port 8000.
name: ops-portal

x-portal: &portal
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  init: true
  restart: always
  env_file: .env
  environment:
    DATABASE_URL: postgres://ops_portal:${POSTGRES_PASSWORD:?set it in .env}@postgres/ops_portal
    OPS_PORTAL_CONFIG: /etc/ops-portal/config.toml
    SECRET_KEY: ${SECRET_KEY:?set it in .env}
  volumes:
    - ./config.toml:/etc/ops-portal/config.toml:ro
  depends_on:
    migrate:
      condition: service_completed_successfully

services:
  postgres:
    image: postgres:15
    restart: always
    environment:
      POSTGRES_USER: ops_portal
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that sets up a new volume listens on its socket only.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, ops_portal]
      interval: 2s
      retries: 30

  migrate:
    <<: *portal
    command: [migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *portal
    ports:
      - 127.0.0.1:8000:8000
    stop_grace_period: 15s
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8000/healthz')"]

  worker:
    <<: *portal
    command: [worker]
    # Three times the longest timeout, plus five seconds, lets every call end and be recorded.
    stop_grace_period: 100s

volumes:
  database:
