"""The adapter for torch.compile. Its hooks were checked against torch 2.16."""
