"""A network camera on loopback: Basic authentication, and RTP/JPEG inside the TCP connection."""

import base64
import itertools
import socketserver
import struct
import threading
import time
from contextlib import suppress

import cv2
import numpy as np

WIDTH, HEIGHT, QUALITY = 160, 128, 75
SDP = "v=0\r\ns=door\r\nc=IN IP4 127.0.0.1\r\nt=0 0\r\nm=video 0 RTP/AVP 26\r\na=framerate:25\r\n"


class Camera(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, login):
        super().__init__(("127.0.0.1", 0), Viewer)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        self.token = base64.b64encode(login.encode()).decode()
        self.rgb = (200, 60, 30)
        self.frozen = False
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


class Viewer(socketserver.StreamRequestHandler):
    def handle(self):
        with suppress(OSError):
            while request := self.rfile.readline().decode():
                lines = itertools.takewhile(bytes.strip, self.rfile)
                headers = dict(line.decode().strip().split(": ", 1) for line in lines)
                status, extra, body = self.answer(request.split()[0], headers)
                self.wfile.write(
                    f"RTSP/1.0 {status}\r\nCSeq: {headers['CSeq']}\r\n{extra}\r\n"
                    f"Content-Length: {len(body)}\r\n\r\n{body}".encode()
                )
                if request.startswith("PLAY"):
                    self.play()

    def answer(self, method, headers):
        if headers.get("Authorization") != f"Basic {self.server.token}":
            return "401 Unauthorized", 'WWW-Authenticate: Basic realm="door"', ""
        if method == "DESCRIBE":
            return "200 OK", "Content-Type: application/sdp", SDP
        if method != "SETUP":
            return "200 OK", "Session: 1", ""
        if "TCP" not in headers["Transport"]:
            return "461 Unsupported Transport", "Session: 1", ""
        return "200 OK", "Session: 1\r\nTransport: RTP/AVP/TCP;unicast;interleaved=0-1", ""

    def play(self):
        for number in itertools.count():
            time.sleep(0.04)
            if self.server.frozen:
                continue
            picture = np.full((HEIGHT, WIDTH, 3), self.server.rgb[::-1], np.uint8)
            jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, QUALITY])[1].tobytes()
            scan = jpeg[jpeg.index(b"\xff\xda") + 14 : -2]
            rtp = struct.pack(">BBHII", 0x80, 0x80 | 26, number % 65536, number * 3600, 1)
            rtp += struct.pack(">IBBBB", 0, 1, QUALITY, WIDTH // 8, HEIGHT // 8) + scan
            self.wfile.write(b"$\0" + len(rtp).to_bytes(2) + rtp)
