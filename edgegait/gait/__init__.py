"""From one body's masks to gait cycles and their templates."""
