"""What can stand between the SLM and the camera, one kind to a file."""
