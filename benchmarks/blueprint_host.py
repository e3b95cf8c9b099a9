"""Runs the blueprints in the probe's Home Assistant: blueprint_host.py PROBE PORT SECONDS.

A stand-in for the phone presses the first button of each notification, and types "one" if asked.
"""

import asyncio
import json
import logging
import runpy
import shutil
import sys
import tempfile
from pathlib import Path
from unittest.mock import Mock

from homeassistant import core, setup

VISIT = {"visit": "event.door_visit"}
INPUTS = {
    "announce": VISIT | {"group": "Residents"},
    "unrecognised": VISIT,
    "left_at_night": VISIT | {"after": "00:00:00", "before": "23:59:59"},
    "ask_who": {
        "question": "event.door_question",
        "picture": "image.door_picture",
        "notify": "notify.phone",
    },
}


async def automate(folder):
    shutil.copytree(Path(__file__).parents[1] / "blueprints", f"{folder}/blueprints/automation/e")
    hass = core.async_get_hass()
    hass.http = Mock()  # The probe starts no web server.
    while "mqtt" not in hass.config.components:
        await asyncio.sleep(0.1)

    async def notify(call):
        print(json.dumps({"notice": call.data["message"]}), flush=True)
        if buttons := call.data.get("data", {}).get("actions"):
            picture = await hass.data["image"].get_entity("image.door_picture").async_image()
            assert picture.startswith(b"\xff\xd8")
            answer = {"action": buttons[0]["action"], "reply_text": "one"}
            hass.bus.async_fire("mobile_app_notification_action", answer)

    automations = [
        {"alias": name, "use_blueprint": {"path": f"e/{name}.yaml", "input": inputs}}
        for name, inputs in INPUTS.items()
    ]
    assert await setup.async_setup_component(hass, "automation", {"automation": automations})
    hass.services.async_register("notify", "phone", notify)
    hass.services.async_register("persistent_notification", "create", notify)
    print(json.dumps({"ready": True}), flush=True)


async def main(probe, port, seconds):
    with tempfile.TemporaryDirectory() as folder:
        watch = runpy.run_path(probe)["watch"]
        await asyncio.gather(watch(folder, int(port), float(seconds)), automate(folder))


logging.basicConfig(level=logging.WARNING)
asyncio.run(main(*sys.argv[1:]))
