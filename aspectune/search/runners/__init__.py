"""Where trials run: on this machine or on a cluster, both through Ray Tune."""
