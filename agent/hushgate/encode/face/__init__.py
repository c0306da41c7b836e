"""Faces: YuNet, five-point alignment and an embedder."""
