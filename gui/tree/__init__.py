"""The tree workspace: canvas, node inspector, and editing and teaching tools."""
