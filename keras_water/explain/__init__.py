"""Grad-CAM for segmentation."""
