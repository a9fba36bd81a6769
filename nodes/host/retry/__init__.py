"""What TSG Retry and TSG Pick Best need of ComfyUI's executor."""
