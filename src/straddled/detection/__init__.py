"""The model that is saved and served: its distances, its threshold and its answers."""
