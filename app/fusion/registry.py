"""The service's methods. The contract lists their names, and `paper` is `paper.py`'s `Paper`."""

import pkgutil
from typing import get_args

from app.fusion.method import Method
from dprime_client.contract.threshold import MethodName

METHODS: dict[MethodName, type[Method]] = {
    name: pkgutil.resolve_name(f"app.fusion.{name}:{name.title()}") for name in get_args(MethodName)
}
