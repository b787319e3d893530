"""`ullage serve --demo`: scripted sessions, sent through the real websocket."""

from sessions_app.demo.scenes import start_demo

__all__ = ["start_demo"]
