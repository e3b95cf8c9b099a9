"""Cameras on loopback: a real RTSP server, and a plain HTTP one."""

import json
import subprocess
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

from tests.conftest import eventually, free_port, listens, needs


def converted(clip, path, options):
    command = [needs("ffmpeg"), "-y", "-loglevel", "error", "-i", clip, *options.split(), path]
    subprocess.run(command, check=True)
    return path


class Rtsp:
    """mediamtx, which plays each clip for ever. A single clip gets the path `door`."""

    def __init__(self, folder, clips, *, login=None, certificate=None):
        self.port, self._secure_port = free_port(), free_port()
        self._clips = clips if isinstance(clips, dict) else {"door": clips}
        self._config, self._log = folder / "mediamtx.yml", folder / "mediamtx.log"
        self.url, self.processes = self.url_of("door"), []
        self.secure_url = f"rtsps://127.0.0.1:{self._secure_port}/door"
        config = dict.fromkeys(["rtmp", "hls", "webrtc", "srt"], False) | {
            "rtspAddress": f"127.0.0.1:{self.port}",
            "rtspTransports": ["tcp"],
            "paths": {name: {} for name in self._clips},
        }
        if login:
            config["authInternalUsers"] = [
                {"user": "any", "permissions": [{"action": "publish"}]},
                {"user": login[0], "pass": login[1], "permissions": [{"action": "read"}]},
            ]
        if certificate:
            config |= {
                "rtspEncryption": "optional",
                "rtspsAddress": f"127.0.0.1:{self._secure_port}",
                "rtspServerCert": str(certificate),
                "rtspServerKey": str(certificate.with_suffix(".key")),
            }
        self._config.write_text(json.dumps(config))

    def url_of(self, name):
        return f"rtsp://127.0.0.1:{self.port}/{name}"

    def start(self):
        with self._log.open("w") as log:
            quiet = {"stdin": subprocess.DEVNULL, "stdout": log, "stderr": subprocess.DEVNULL}
            server = [needs("mediamtx"), self._config]
            self.processes = [subprocess.Popen(server, cwd=self._config.parent, **quiet)]
            eventually(lambda: listens(self.port))
            for name, clip in self._clips.items():
                play = [needs("ffmpeg"), "-re", "-stream_loop", "-1", "-i", clip, "-c", "copy"]
                send = ["-f", "rtsp", "-rtsp_transport", "tcp", self.url_of(name)]
                self.processes.append(subprocess.Popen([*play, *send], **quiet))
        eventually(lambda: self._log.read_text().count("is publishing") == len(self._clips))
        return self

    def __enter__(self):
        try:
            return self.start()
        except BaseException:
            self.kill()
            raise

    def __exit__(self, *_):
        self.kill()

    def kill(self):
        for process in self.processes:
            process.kill()
            process.wait()


@contextmanager
def camera_serving(content, kind="video/mp2t"):
    """Gives the URL of a server that sends `content` to each caller, and hangs up."""

    class Camera(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(f"HTTP/1.0 200 OK\r\nContent-Type: {kind}\r\n\r\n".encode() + content)

    with HTTPServer(("127.0.0.1", 0), Camera) as server:
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
