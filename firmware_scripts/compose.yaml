# docker compose -f firmware_scripts/compose.yaml up --build
services:
  mosquitto:
    image: eclipse-mosquitto:2
    command: mosquitto -c /mosquitto-no-auth.conf
    # It asks for no login, so only this machine may reach it.
    ports: ["127.0.0.1:1883:1883"]
    restart: unless-stopped
  edgegait:
    build: {context: .., dockerfile: Dockerfile.arm}
    command: [run, --source, /dev/video0, --broker, "mqtt://mosquitto", --device, front-door]
    devices: [/dev/video0]
    volumes: ["edgegait:/data"]
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    logging: {driver: local}
    depends_on: [mosquitto]
    restart: unless-stopped
volumes:
  edgegait:
