"""The package's methods, one in each file. Every file here is imported, and so registers its method."""

import pkgutil
from importlib import import_module

for _module in pkgutil.iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")
