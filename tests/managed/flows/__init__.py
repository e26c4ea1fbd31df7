"""Programs as the API's guides have them. Each public function of this folder's modules that is
named flow_* takes a Managed, and must also pass while the server is killed at any moment."""

import importlib
import pkgutil


def all_flows():
    flows = {}
    for module in pkgutil.iter_modules(__path__):
        for name, value in vars(importlib.import_module(f"{__name__}.{module.name}")).items():
            if name.startswith("flow_"):
                flows[name.removeprefix("flow_")] = value
    return flows
