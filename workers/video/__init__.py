"""Video clips: decoded, surveyed with the detector, then followed frame by frame into tracks."""
