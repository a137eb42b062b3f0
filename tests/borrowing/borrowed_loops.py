"""
Lets another installation use the loops that the checkout has compiled, which spares it a minute.
Numba files them by their folder, and checks them by their content.
"""

from pathlib import Path

from numba import config
from numba.core.caching import UserProvidedCacheLocator

_PACKAGE = Path(__file__).resolve().parents[2] / "python/daps"


class Locator(UserProvidedCacheLocator):
    def get_cache_path(self):
        own = _PACKAGE.joinpath(*Path(self._py_file).parts[-2:])
        folders = Path(config.CACHE_DIR).name, self.get_suitable_cache_subpath(own)
        return str(_PACKAGE.joinpath("__pycache__", *folders))
