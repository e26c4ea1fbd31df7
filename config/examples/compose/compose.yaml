# A server with TLS, and its PostgreSQL. docs/deploy.md says which files it needs beside this one.
services:
  reins:
    image: localhost/reins
    container_name: reins
    pull_policy: never
    restart: unless-stopped
    depends_on:
      postgres: {condition: service_healthy}
    ports: ["${REINS_PORT:-443}:7347"]
    env_file: [secrets/database, secrets/environment]
    secrets: [chain.pem, key.pem]
    volumes:
      - ./config:/etc/reins:ro
      - state:/var/lib/reins
      - socket:/run/postgresql
    read_only: true
    tmpfs: [/tmp]
    security_opt:
      # Its user has no capabilities, and this keeps it so.
      - no-new-privileges
      # What the sandboxes need; see docs/image.md.
      - seccomp=${SECCOMP_PROFILE:-unconfined}
      - apparmor=unconfined
      - systempaths=unconfined

  # It listens on no port. The server reaches it through the socket, with the password.
  postgres:
    image: localhost/reins-postgres
    container_name: reins-postgres
    pull_policy: never
    restart: unless-stopped
    networks: [isolated]
    env_file: [secrets/database]
    volumes:
      - database:/var/lib/postgresql
      - socket:/run/postgresql
    read_only: true
    shm_size: 256m
    cap_drop: [ALL]
    security_opt: [no-new-privileges]

networks:
  default: {}
  isolated: {internal: true}

secrets:
  chain.pem: {file: ./secrets/chain.pem}
  key.pem: {file: ./secrets/key.pem}

volumes:
  state: {}
  database: {}
  socket: {}
