"""Trains a discrete prototypical network on folders of images."""
