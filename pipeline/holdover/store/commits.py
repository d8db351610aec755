from holdover.store.erased import Erased


def is_erased(store_id: str, erased: frozenset[str]) -> bool:
    return store_id in Erased(erased)
