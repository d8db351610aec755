from holdover.store.state import is_store, locate

__all__ = ["is_store", "locate"]
