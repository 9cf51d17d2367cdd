"""A warning about the way the service is set up."""

from typing import Self

from dprime_client.contract.advice import AdviceCode


class Advisory(str):
    """The sentence that commands print. Its code lets the console say it in other words."""

    code: AdviceCode
    channel: str | None
    number: int | None

    def __new__(
        cls,
        detail: str,
        code: AdviceCode = "setup",
        channel: str | None = None,
        number: int | None = None,
    ) -> Self:
        self = super().__new__(cls, detail)
        self.code, self.channel, self.number = code, channel, number
        return self
