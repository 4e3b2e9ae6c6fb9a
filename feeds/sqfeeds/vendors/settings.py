"""What can be set for a vendor through the environment. Keys never come from there."""

from typing import Self

from pydantic import Field, ValidationError
from pydantic_settings import BaseSettings, SettingsConfigDict

from sqfeeds.errors import Invalid


class VendorSettings(BaseSettings):
    """A vendor adds its addresses and its `env_prefix`."""

    model_config = SettingsConfigDict(env_ignore_empty=True)

    timeout_seconds: float = Field(default=10, gt=0, le=600)
    """How long the vendor may stay silent when it owes an answer."""

    @classmethod
    def read(cls) -> Self:
        try:
            return cls()
        except ValidationError as error:
            fault = error.errors()[0]
            variable = f"{cls.model_config['env_prefix']}{fault['loc'][0]}".upper()
            raise Invalid(f"{variable} is wrong: {fault['msg']}. Correct it or unset it.", "bad_setting") from None
