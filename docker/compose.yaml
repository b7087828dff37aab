# An agent for the whole machine, on the host's 127.0.0.1:7420:
#   HOTLINE_TOKEN=$(openssl rand -hex 24) docker compose -f docker/compose.yaml up
# Without HOTLINE_TOKEN the agent makes a token, and prints it in the viewer's address.
services:
  hotline:
    image: hotline
    build:
      context: ..
      dockerfile: docker/Dockerfile
    environment: [HOTLINE_TOKEN]
    pid: host
    cgroup: host
    network_mode: host
    read_only: true
    cap_drop: [ALL]
    cap_add: [SYS_ADMIN, SYS_PTRACE, SYSLOG, DAC_READ_SEARCH, SETUID, SETGID, KILL]
    # Docker's AppArmor profile forbids looking into processes that run under another.
    security_opt: ["no-new-privileges:true", "apparmor=unconfined"]
    volumes: ["results:/results"]
    restart: unless-stopped

volumes:
  results:
