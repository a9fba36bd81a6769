"""What the checking nodes need from ComfyUI: clips, files, vision models and reruns."""
