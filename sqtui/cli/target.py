"""Which sandbox a command talks to."""

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from sqtui.client import Client

Url = Annotated[str | None, typer.Option("--url", help="Use the sandbox at this URL (or set SONARQUANT_URL).")]
Key = Annotated[str | None, typer.Option("--key", help="Use this key (or set SONARQUANT_MCP_KEY).")]
PlainHttp = Annotated[bool, typer.Option("--allow-plain-http", help="Send the key unencrypted to another machine.")]


@dataclass(frozen=True)
class Target:
    url: str | None
    key: str | None
    allow_plain_http: bool

    @classmethod
    def of(cls, context: typer.Context) -> "Target":
        """Take each option from the subcommand, else from before it, else from the environment."""
        given = {name: value for each in (context.find_root(), context) for name, value in each.params.items() if value}
        return cls(
            given.get("url") or os.environ.get("SONARQUANT_URL") or None,
            given.get("key") or os.environ.get("SONARQUANT_MCP_KEY") or None,
            "allow_plain_http" in given,
        )

    def client(self, start: bool = True) -> "Client":
        from sqtui.client import Client

        # The local operator's key is never offered to a URL.
        return (
            Client(self.url, self.key, allow_plain_http=self.allow_plain_http)
            if self.url
            else Client.local(self.key, start=start)
        )
