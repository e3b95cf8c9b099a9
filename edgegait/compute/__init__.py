"""Arrays, network runtimes, executors and timing, which all stages share."""
