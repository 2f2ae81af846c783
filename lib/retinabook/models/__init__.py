"""Backbones, their ImageNet weights, and heads."""
