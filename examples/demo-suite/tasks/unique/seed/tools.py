def unique(items):
    return items
