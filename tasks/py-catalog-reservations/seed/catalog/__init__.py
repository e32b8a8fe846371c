from catalog.models import CatalogError
from catalog.service import Catalog

__all__ = ["Catalog", "CatalogError"]
