"""The long-running process: the frame loop, its MQTT session, health and the watchdog."""
