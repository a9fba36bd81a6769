"""Every use of ComfyUI's internals."""
